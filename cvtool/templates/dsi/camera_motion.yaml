id: camera_motion
asks: camera_motion
questions:
  - >-
    Take directions from the way the camera faces in the first frame.
    Which option best describes the camera's own motion over the whole clip?
  - >-
    Relative to its own position and heading in the first frame,
    what has the camera done by the end of the clip?
  - >-
    How does the camera itself move through the scene? Use the camera's own forward, left and up
    as they are in the first frame, and compare its last pose with its first.
options:
  rest: Neither moving nor turning
  move: Moving {{ move }} without turning
  turn: "{{ turn | capitalize }} on the spot"
  move+turn: Moving {{ move }}, {{ turn }}
  orbit: Orbiting its subject {{ orbit }}, as seen from above
  zoom: Zooming {{ zoom }} without moving
words:
  move: {up: upward, down: downward}
  turn:
    left: turning left
    right: turning right
    up: tilting up
    down: tilting down
    clockwise: rolling clockwise
    counterclockwise: rolling counterclockwise
# Each menu sets a motion beside the one that it is mistaken for.
menus:
  - [[move:forward, move:backward], [zoom:in, zoom:out]]
  - [[move:left, move:right], [turn:left, turn:right]]
  - [[move:up, move:down], [turn:up, turn:down]]
  - [[move:forward-up, move:backward-down], [move:forward-down, move:backward-up]]
  - [[orbit:clockwise, orbit:counterclockwise], [rest]]
