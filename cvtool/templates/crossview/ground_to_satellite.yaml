- id: roof_form
  asks: roof_form
  subset: panorama
  questions:
    - Seen from above, what form does the roof of the building in the red box have?
    - A satellite looks down on the building in the red box. Which roof does it see?
  options:
    flat: A flat roof
    gabled: A gabled roof
    arched: An arched or curved roof
    mixed: A mix of roof forms

- id: distance_to_camera
  asks: distance
  subset: panorama
  questions:
    - On a map, which of the two boxed buildings would come nearer to the camera?
    - Measured on the ground to its nearest wall, which boxed building is closer to the camera?
  options:
    first: Building 1 (red box)
    second: Building 2 (blue box)
    same: They are about as near, within 20%

- id: building_footprint_area
  asks: area
  subset: panorama
  questions:
    - Seen from above, which of the two boxed buildings covers more ground?
    - Which boxed building would have the larger footprint in a satellite view?
  options:
    first: Building 1 (red box)
    second: Building 2 (blue box)
    same: They cover about as much, within 20%

- id: building_connection
  asks: connection
  subset: panorama
  questions:
    - Seen from above, how are the two boxed buildings joined, if at all?
    - What would a satellite view show between the two boxed buildings?
  options:
    connected: They share a wall
    linked: Only a narrow link joins them
    separate: They stand apart

- id: facade
  asks: facade
  subset: fov
  questions:
    - The red box marks something on a wall. Would it show in a view from straight above?
    - Could a satellite that looks straight down see what the red box marks on this wall?
  options:
    visible: It would show from above
    not_visible: It would not show from above

- id: roof
  asks: roof
  subset: fov
  questions:
    - Seen from above, what kind of roof does the building in the red box have?
    - Which roof would a satellite view show on the building in the red box?
  options:
    flat: One flat roof
    pitched: One pitched roof
    mixed: A roof that is part flat and part pitched
    multiple: Three or more roof blocks of different forms

- id: symmetry
  asks: symmetry
  subset: fov
  questions:
    - Seen from above, does the outline of the building in the red box have a mirror axis?
    - Is the footprint of the building in the red box mirror-symmetric about some line?
  options:
    symmetric: It is symmetric
    asymmetric: It is not symmetric
