title: OpenEarthMap
layout: |
  <region>/images/<region>_1.tif
  <region>/labels/<region>_1.tif
  train.txt  val.txt  test.txt
  or, for OpenEarthMap-SAR (https://zenodo.org/records/14622048)
  {train,val,test}/{rgb_images,sar_images,labels}/<name>.tif
tags: {group: bird's-eye, viewpoint: bird's-eye, time_of_day: day}
tiled: true
classes:
  - {value: 0, name: unknown, colour: [0, 0, 0], ignored: true}
  - {value: 1, name: bareland, colour: [128, 0, 0]}
  - {value: 2, name: rangeland, colour: [0, 255, 36]}
  - {value: 3, name: developed space, colour: [148, 148, 148]}
  - {value: 4, name: road, colour: [255, 255, 255]}
  - {value: 5, name: tree, colour: [34, 97, 38]}
  - {value: 6, name: water, colour: [0, 69, 255]}
  - {value: 7, name: agriculture land, colour: [75, 181, 73]}
  - {value: 8, name: building, colour: [222, 31, 7]}
official:
  names: [Unlabelled, Bareland, Rangeland, Developed_space, Road, Tree, Water, Agriculture_land,
    Building]
