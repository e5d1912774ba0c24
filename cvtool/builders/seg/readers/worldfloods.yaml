title: WorldFloods
layout: |
  {train,val,test}/S2/<event>.tif
  {train,val,test}/gt/<event>.tif
tags: {group: bird's-eye, viewpoint: bird's-eye, time_of_day: day}
tiled: true
classes:
  - {value: 0, name: invalid, colour: [0, 0, 0], ignored: true}
  - {value: 1, name: land, colour: [139, 64, 0], of_interest: false}
  - {value: 2, name: water, colour: [0, 0, 139]}
  - {value: 3, name: cloud, colour: [220, 220, 220], of_interest: false}
official:
  names: [land, water and flood, cloud]
  ids: {0: 255, 1: 0, 2: 1, 3: 2}
  not_of_interest: [0, 2]
  tiled: true
