# For labels that give the turn but not the travel.
id: camera_turn
asks: camera_turn
when: {camera_move: unknown}
unless: {camera_orbit: [clockwise, counterclockwise]}
questions:
  - >-
    Leave aside any travel. Relative to the way it faces in the first frame,
    how has the camera turned by the end of the clip?
  - >-
    In the camera's own terms, and starting from its heading in the first frame,
    which way does it turn over the clip, wherever it may travel?
options:
  turn: "{{ turn | capitalize }}"
words:
  turn:
    none: not turning
    left: turning left
    right: turning right
    up: tilting up
    down: tilting down
    clockwise: rolling clockwise
    counterclockwise: rolling counterclockwise
menus:
  - [[turn:left, turn:right], [turn:none]]
