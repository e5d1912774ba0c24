# The shared vocabulary: each word, with the class names that count as it. Letter case, spaces
# and underscores do not matter. A name that is not listed is a word of its own.
vehicle: [car, cars, van, moving car, static car, parked car, vehicles, automobile]
person: [pedestrian, human, humans, people]
rider: [bicyclist, motorcyclist, cyclist]
bicycle: [bike]
motorcycle: [motorbike, minibike]
tricycle: [cargo trike, rickshaw]
truck: [small truck]
curb: [curve, kerb]
cone: [color cone, traffic cone]
street lamp: [streetlight]
road: [impervious surface]
sidewalk: [pavement]
building: [buildings, house, human-made structures]
tree: [trees, forest, vegetation]
grass: [low vegetation, terrain, rangeland, shrubs]
bare ground: [barren, bareland]
cropland: [agriculture, agriculture land, agricultural]
water: [water and flood, river, lake, sea]
rock: [rocky terrain, boulders rocky terrain]
# What no other class covers. It means something else in each dataset, so it is never common.
background:
  [unlabelled, unlabeled, unknown, clutter, other, others, ignore, background unlabelled,
   background unlabeled, background and back hoe]
