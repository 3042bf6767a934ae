# A study to edit. Try it with: omop-ensemble check study.yaml --cdm YOUR_CDM
# Day 0 is the entry event. Every [a, b] includes both ends; null leaves an end open.
name: my_study

concepts:                           # descendants are included unless switched off
  surgery: [4208113, 4078547]       # ids: spinal fusion, knee arthroplasty
  opioid:                           # oxycodone, hydrocodone, morphine, tramadol
    [1124957, 1174888, 1110410, 1103314]
  # statin: ATC:C10AA               # or VOCABULARY:code
  # reviewed: {csv: reviewed.csv}   # or a list in a file
  # from_atlas: {atlas: set.json}   # or ATLAS's export of a concept set

target:                             # whom to predict for, and from when
  entry: {procedure: surgery}       # or {table: cohort, id: 1}, {atlas: c.json}, {sql: c.sql}
  keep: first                       # or first_eligible, or every
  include:                          # each name is a row of the attrition table
    adult: {age: [18, null]}
  exclude:
    recent opioid: {drug: opioid, days: [-90, -31]}

outcome: {drug: opioid, days: [90, 180]}    # what to predict; these days are the time at risk

population:
  prior_outcome: keep               # or drop entries that had the outcome before the time at risk
  washout: 180                      # days of observation required before the entry

# The rest is optional. Without it you get the default covariates, models and ensemble.
#
# covariates: ohdsi_default         # FeatureExtraction's default set
#
# split: {test: 0.2, folds: 5, seed: 1}     # or {by: date}
#
# models:
#   lasso: {}
#   xgboost: {grid: {max_depth: [2, 4, 6]}}
#
# ensembles:
#   average: {combine: mean}        # or weighted, stack, vote
#
# evaluation:
#   subgroups: [gender, age_group, race]
#   thresholds: [youden, {sensitivity: 0.9}]
