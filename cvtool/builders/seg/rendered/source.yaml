title: Rendered
tags: {domain: simulated}
classes:
  - {value: 0, name: sky, colour: [70, 130, 180]}
  - {value: 1, name: road, colour: [128, 64, 128]}
  - {value: 2, name: sidewalk, colour: [244, 35, 232]}
  - {value: 3, name: grass, colour: [152, 251, 152]}
  - {value: 4, name: building, colour: [70, 70, 70]}
  - {value: 5, name: tree, colour: [107, 142, 35]}
  - {value: 6, name: car, colour: [0, 0, 142]}
  - {value: 7, name: person, colour: [220, 20, 60]}
  - {value: 8, name: pole, colour: [153, 153, 153]}
