title: Operating system noise
studies: [noise]

abstract: >
  Ranks that do nothing but a fixed quantum of work lose {lost} of their time, as the mean quantum
  over the median. The longest of the short quanta took {longest}, where the median is {typical}.

introduction: >
  An interruption on one node holds up every other at the next collective, so a loss that is small
  on a node can be large for a job. Rare, long interruptions matter most.

sections:
  - title: Quanta
    text: >
      The gap between the maximum and the median is the longest interruption on any rank
      ([@quanta]). The 99th percentile leaves the median once a quantum is long enough to meet one
      interruption in a hundred.
    figures:
      - id: quanta
        caption: Time of a quantum, by its work.
        x: steps
        y: [time_min, time, time_mean, time_p99, time_max]
        y_scale: log

numbers:
  lost: {metric: time_mean, where: {steps: 5000}, against: {metric: time}, as: gain}
  longest: {metric: time_max, where: {steps: 5000}}
  typical: {metric: time, where: {steps: 5000}}
