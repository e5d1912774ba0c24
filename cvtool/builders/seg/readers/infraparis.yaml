title: InfraParis
layout: |
  Left/<split>/<town>/<name>.png
  semantic_segmentation_truth/<split>/<town>/<name>_labelIds.png
  Infra/<split>/<town>/<name>.png
  semantic_segmentation_truth_reprojected_IR/<split>/<town>/<name>_labelIds.png
tags: {group: autonomous, viewpoint: ground}
ignores_255: true
classes:
  - {value: 0, name: road, colour: [224, 92, 94]}
  - {value: 1, name: sidewalk, colour: [98, 229, 212]}
  - {value: 2, name: building, colour: [75, 213, 234]}
  - {value: 3, name: wall, colour: [42, 186, 83]}
  - {value: 4, name: fence, colour: [65, 255, 12]}
  - {value: 5, name: pole, colour: [46, 181, 211]}
  - {value: 6, name: traffic light, colour: [38, 173, 42]}
  - {value: 7, name: traffic sign, colour: [237, 61, 222]}
  - {value: 8, name: vegetation, colour: [122, 234, 2]}
  - {value: 9, name: terrain, colour: [86, 244, 247]}
  - {value: 10, name: sky, colour: [87, 242, 87]}
  - {value: 11, name: person, colour: [33, 188, 119]}
  - {value: 12, name: rider, colour: [216, 36, 186]}
  - {value: 13, name: car, colour: [224, 172, 51]}
  - {value: 14, name: truck, colour: [232, 196, 97]}
  - {value: 15, name: bus, colour: [0, 137, 150]}
  - {value: 16, name: train, colour: [97, 232, 187]}
  - {value: 17, name: motorcycle, colour: [239, 107, 197]}
  - {value: 18, name: bicycle, colour: [149, 15, 252]}
  - {value: 19, name: unlabeled, colour: [206, 140, 26], ignored: true}
official:
  names: [road, sidewalk, building, wall, fence, pole, traffic_light, traffic_sign, vegetation,
    terrain, sky, person, rider, car, truck, bus, train, motorcycle, bicycle, bear_deer_cow,
    garbage_bag_stand_food_trash_can]
