"""What is particular to scoring `crossview` and CVSBench: pictures, boxes and poses."""
