id: slider
asks: camera_move
category: slider
when: {camera_move: [left, right], camera_turn: none}
questions:
  - The camera keeps facing one way. From the first frame to the last, which way does it slide?
options:
  move: "To its {{ move }}"
