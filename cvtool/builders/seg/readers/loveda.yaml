title: LoveDA
layout: |
  {Train,Val,Test}/{Rural,Urban}/images_png/0.png
  {Train,Val}/{Rural,Urban}/masks_png/0.png
tags: {group: bird's-eye, viewpoint: bird's-eye, time_of_day: day}
tiled: true
classes:
  - {value: 0, name: no data, colour: [0, 0, 0], ignored: true}
  - {value: 1, name: background, colour: [255, 255, 255], of_interest: false}
  - {value: 2, name: building, colour: [255, 0, 0]}
  - {value: 3, name: road, colour: [255, 255, 0]}
  - {value: 4, name: water, colour: [0, 0, 255]}
  - {value: 5, name: barren, colour: [159, 129, 183]}
  - {value: 6, name: forest, colour: [0, 255, 0]}
  - {value: 7, name: agriculture, colour: [255, 195, 128]}
official:
  names: [Unlabelled, Background, Building, Road, Water, Barren, Forest, Agricultural]
  splits: [val]
