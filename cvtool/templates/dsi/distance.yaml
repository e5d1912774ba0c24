id: distance
asks: distance
questions:
  - >-
    From the first frame to the last, what happens to the distance in the scene
    between the camera and {{ object }}?
  - >-
    Compare the last frame with the first frame. How has the real distance from the camera
    to {{ object }} changed, whatever its size in the picture?
  - >-
    Relative to the first frame, how far apart in the scene are the camera and {{ object }}
    when the clip ends?
options:
  distance: "{{ distance }}"
words:
  distance:
    closer: They end up closer together
    farther: They end up farther apart
    same: They stay about as far apart
menus:
  - [[distance:closer, distance:farther], [distance:same]]
