- id: view_arrow
  asks: view_arrow
  subset: fov
  questions:
    - >-
      On the left is a street photo, and on the right the same place from above. Each arrow
      starts at a camera and points the way that it faces. Which one took the photo?
    - >-
      The photo on the left was taken from the tail of one arrow in the satellite view, looking
      along it. Which arrow is it?

- id: view_image
  asks: view_image
  subset: fov
  questions:
    - >-
      In the satellite view on the left, the arrow starts at a camera and points the way that it
      faces. Which of the photos on the right did that camera take?
    - >-
      Stand at the tail of the arrow in the satellite view, and look along it. Which of the
      lettered photos shows what you see?

- id: view_pose
  asks: view_pose
  subset: fov
  questions: >-
    The first image is {{ view }}, and the second shows the same place from above. Where in the
    second image did the camera stand, and which way did it face?
