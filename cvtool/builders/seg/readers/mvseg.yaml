title: MVSeg
layout: |
  data/<video>/visible/00237v.jpg
  data/<video>/infrared/00237i.jpg
  data/<video>/label/00237l.png
  train.txt  val.txt  test.txt    names of videos
tags: {group: general, viewpoint: ground}
ignores_255: true
classes:
  - {value: 0, name: background, colour: [0, 0, 0], of_interest: false}
  - {value: 1, name: car, colour: [0, 0, 142]}
  - {value: 2, name: bus, colour: [0, 60, 100]}
  - {value: 3, name: motorcycle, colour: [0, 0, 230]}
  - {value: 4, name: bicycle, colour: [119, 11, 32]}
  - {value: 5, name: pedestrian, colour: [255, 0, 0]}
  - {value: 6, name: motorcyclist, colour: [0, 139, 139]}
  - {value: 7, name: bicyclist, colour: [255, 165, 150]}
  - {value: 8, name: cart, colour: [192, 64, 0]}
  - {value: 9, name: bench, colour: [211, 211, 211]}
  - {value: 10, name: umbrella, colour: [100, 33, 128]}
  - {value: 11, name: box, colour: [117, 79, 86]}
  - {value: 12, name: pole, colour: [153, 153, 153]}
  - {value: 13, name: street lamp, colour: [190, 122, 222]}
  - {value: 14, name: traffic light, colour: [250, 170, 30]}
  - {value: 15, name: traffic sign, colour: [220, 220, 0]}
  - {value: 16, name: car stop, colour: [222, 142, 35]}
  - {value: 17, name: color cone, colour: [205, 155, 155]}
  - {value: 18, name: sky, colour: [70, 130, 180]}
  - {value: 19, name: road, colour: [128, 64, 128]}
  - {value: 20, name: sidewalk, colour: [244, 35, 232]}
  - {value: 21, name: curb, colour: [0, 0, 70]}
  - {value: 22, name: vegetation, colour: [107, 142, 35]}
  - {value: 23, name: terrain, colour: [152, 251, 152]}
  - {value: 24, name: building, colour: [70, 70, 70]}
  - {value: 25, name: ground, colour: [110, 80, 100]}
official:
  names: ["background(unlabelled)", Car, Bus, Motorcycle, Bicycle, Pedestrian, Motorcycle,
    Bicyclist, Cart, Bench, Umbrella, Box, Pole, Street_lamp, Traffic_light, Traffic_sign,
    Car_stop, Color_cone, Sky, Road, Sidewalk, Curb, Vegetation, Terrain, Building, Ground]
