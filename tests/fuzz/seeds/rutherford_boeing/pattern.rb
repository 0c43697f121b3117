Title
2 1 1 0
psa 2 2 3 0
(3I2) (3I1)
 1 3 4
122
