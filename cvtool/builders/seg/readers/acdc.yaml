title: ACDC
layout: |
  rgb_anon/<condition>/<split>/<sequence>/<frame>_rgb_anon.png
  gt/<condition>/<split>/<sequence>/<frame>_gt_labelTrainIds.png
tags: {group: autonomous, viewpoint: ground}
ignores_255: true
classes:
  - {value: 0, name: road, colour: [128, 64, 128]}
  - {value: 1, name: sidewalk, colour: [244, 35, 232]}
  - {value: 2, name: building, colour: [70, 70, 70]}
  - {value: 3, name: wall, colour: [102, 102, 156]}
  - {value: 4, name: fence, colour: [190, 153, 153]}
  - {value: 5, name: pole, colour: [153, 153, 153]}
  - {value: 6, name: traffic light, colour: [250, 170, 30]}
  - {value: 7, name: traffic sign, colour: [220, 220, 0]}
  - {value: 8, name: vegetation, colour: [107, 142, 35]}
  - {value: 9, name: terrain, colour: [152, 251, 152]}
  - {value: 10, name: sky, colour: [70, 130, 180]}
  - {value: 11, name: person, colour: [220, 20, 60]}
  - {value: 12, name: rider, colour: [255, 0, 0]}
  - {value: 13, name: car, colour: [0, 0, 142]}
  - {value: 14, name: truck, colour: [0, 0, 70]}
  - {value: 15, name: bus, colour: [0, 60, 100]}
  - {value: 16, name: train, colour: [0, 80, 100]}
  - {value: 17, name: motorcycle, colour: [0, 0, 230]}
  - {value: 18, name: bicycle, colour: [119, 11, 32]}
  - {value: 255, name: void, colour: [0, 0, 0], ignored: true}
numberings:
  labelids: [7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33]
official:
  names: [road, sidewalk, building, wall, fence, pole, traffic light, traffic sign, vegetation,
    terrain, sky, person, rider, car, truck, bus, train, motorcycle, bicycle]
  splits: [val]
  tags: {viewpoint: slant-angle}
