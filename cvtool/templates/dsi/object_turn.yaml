# For labels that give the turn but not the travel.
id: object_turn
asks: object_turn
when: {object_move: unknown}
questions:
  - >-
    Leave aside any travel. Relative to its own heading in the first frame,
    how has {{ object }} turned by the end of the clip?
  - >-
    In its own terms, and starting from the way it faces in the first frame,
    which way does {{ object }} turn over the clip, wherever it may travel?
options:
  turn: "{{ turn }}"
words:
  turn: {left: Turning to its left, right: Turning to its right, none: Not turning}
menus:
  - [[turn:left, turn:right], [turn:none]]
