title: UAVid
layout: |
  uavid_{train,val,test}/seq<N>/Images/000000.png
  uavid_{train,val}/seq<N>/Labels/000000.png
tags: {group: slant-angle, viewpoint: slant-angle}
tiled: true
classes:
  - {value: 0, name: clutter, colour: [0, 0, 0], of_interest: false}
  - {value: 1, name: building, colour: [128, 0, 0]}
  - {value: 2, name: road, colour: [128, 64, 128]}
  - {value: 3, name: tree, colour: [0, 128, 0]}
  - {value: 4, name: low vegetation, colour: [128, 128, 0]}
  - {value: 5, name: moving car, colour: [64, 0, 128]}
  - {value: 6, name: static car, colour: [192, 0, 192]}
  - {value: 7, name: human, colour: [64, 64, 0]}
numberings:
  toolkit: [0, 1, 2, 4, 5, 7, 3, 6]
  geoseg: [7, 0, 1, 2, 3, 4, 5, 6]
official:
  names: [others, building, road, tree, grass, moving car, parked car, humans]
  splits: [val]
  tiled: true
