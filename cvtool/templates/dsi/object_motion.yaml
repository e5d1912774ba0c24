id: object_motion
asks: object_motion
questions:
  - >-
    Take directions from the way {{ object }} faces in the first frame, not from the picture.
    Which option best describes its motion through the scene over the whole clip?
  - >-
    Relative to its own position and heading in the first frame,
    what has {{ object }} done by the end of the clip?
  - >-
    Leave aside whatever the camera does. How does {{ object }} move through the scene,
    in terms of its own forward, left and up as they are in the first frame?
options:
  rest: Neither moving nor turning
  move: Moving {{ move }} without turning
  turn: Turning {{ turn }} on the spot
  move+turn: Moving {{ move }}, turning {{ turn }}
words:
  move: {up: upward, down: downward}
menus:
  - [[move:forward, move:backward], [move:left, move:right]]
  - [[move:forward-up, move:backward-down], [move:forward-down, move:backward-up]]
  - [[turn:left, turn:right], [rest]]
