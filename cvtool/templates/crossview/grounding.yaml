- id: g2s_by_box
  asks: street_box
  category: ground_to_satellite
  questions: >-
    The first image is {{ view }}, and the second shows the same place from above. A yellow
    arrow, if there is one, marks the camera. Find in the second image the object that the red
    box marks in the first.

- id: g2s_by_description
  asks: street_description
  category: ground_to_satellite
  questions: >-
    The first image is {{ view }}, and the second shows the same place from above. A yellow
    arrow, if there is one, marks the camera. The first image shows {{ description }}. Find it
    in the second image, where it is in the {{ region }} part.

- id: s2g_by_box
  asks: satellite_box
  category: satellite_to_ground
  questions: >-
    The first image shows a place from above, and the second is {{ view }} taken there. A yellow
    arrow, if there is one, marks the camera. Find in the second image the object that the red
    box marks in the first.

- id: s2g_by_description
  asks: satellite_description
  category: satellite_to_ground
  questions: >-
    The first image shows a place from above, and the second is {{ view }} taken there. A yellow
    arrow, if there is one, marks the camera. The first image shows {{ description }}. Find it
    in the second image, where it is in the {{ region }} part.
