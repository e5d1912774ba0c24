"""What looks at pixels: the motion tracker, object following and Segment Anything."""
