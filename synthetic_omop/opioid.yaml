# Surgical patients for studies/opioid.yaml. docs/synthetic.md explains the keys.
# Cohort size, outcome rate and demographics follow the opioid paper; the effects are invented.
demo_persons: 6250        # 5,000 eligible
paper_persons: 52094      # 41,675 eligible

people: {years: [2008, 2009, 2010, 2011, 2012, 2013, 2014, 2015, 2016, 2017, 2018, 2019],
         ages: [18, 89], mean_age: 57.4, female: 0.556}

ineligible:               # shares of all persons; the other 80% are eligible
  no_surgery: 0.03
  unobserved_surgery: 0.005
  wrong_year: 0.025
  no_stay: 0.03
  no_opioid: 0.02
  wrong_age: 0.015
  unseen_before: 0.02
  unseen_after: 0.015
  second_surgery: 0.015
  died: 0.01
  short_follow_up: 0.015

# Every concept here is also in the concept set of the paper's ATLAS cohort.
operations:
  laminectomy:      {weight: 9, specialty: 38004459, concepts: [4145274, 4145274, 2110652]}
  spinal_fusion:    {weight: 10, specialty: 38004459, concepts: [4208113, 4312605, 40492498]}
  cholecystectomy:  {weight: 10, specialty: 38004447, concepts: [4242997, 4163971]}
  bone_excision:    {weight: 3, specialty: 38004465, concepts: [4012909, 2005139]}
  hysterectomy:     {weight: 7, specialty: 38004461, concepts: [4127886, 4138738, 4021531], female: true}
  colorectal:       {weight: 7, specialty: 38004471, concepts: [4096461, 4096461, 4179797]}
  adhesions:        {weight: 6, specialty: 38004447, concepts: [4164907, 46270663]}
  appendectomy:     {weight: 8, specialty: 38004447, concepts: [4198190, 4243973]}
  femur_fracture:   {weight: 5, specialty: 38004465, concepts: [4211987, 4211987, 4159841]}
  oophorectomy:     {weight: 4, specialty: 38004461, concepts: [4297990, 42872496], female: true}
  coronary_bypass:  {weight: 6, specialty: 38004497, concepts: [4106548, 4234990, 4031996]}
  inguinal_hernia:  {weight: 2, specialty: 38004447, concepts: [4073526, 2109489]}
  radial_fracture:  {weight: 2, specialty: 38004465, concepts: [2104281, 2104292]}
  thoracotomy:      {weight: 4, specialty: 38004473, concepts: [4096152]}
  mastectomy:       {weight: 3, specialty: 38004447, concepts: [4286804, 4329559], female: true}
  knee_replacement: {weight: 11, specialty: 38004465, concepts: [43531648, 4106397]}
  leg_fracture:     {weight: 3, specialty: 38004465, concepts: [4195117, 2005479]}

visits:
  - {days: [-1500, -181], mean: 2, detail: 0.06}
  - {days: [-180, -3], mean: 4, detail: 1}
  - {days: [15, 730], mean: 3, detail: 0.06}

codes:
  condition:   {count: 12000, per_visit: 8.8}
  procedure:   {count: 8800, per_visit: 6.6}
  drug:        {count: 9400, per_visit: 8.7}
  measurement: {count: 3680, per_visit: 13.3}
  observation: {count: 400, per_visit: 0.5}

traits:
  chronic_pain:   {concepts: [436096], share: 0.14, days: [-180, -1], depends: {frailty: 0.5, laminectomy: 1.2, spinal_fusion: 1.4}}
  osteoarthritis: {concepts: [80180], share: 0.1, days: [-180, -1], depends: {age: 0.5, knee_replacement: 3}}
  depression:     {concepts: [440383], share: 0.11, days: [-180, -1], depends: {female: 0.5, chronic_pain: 0.9}}
  anxiety:        {concepts: [442077], share: 0.08, days: [-180, -1], depends: {depression: 1.6}}
  substance_use:  {concepts: [438130, 4218106], share: 0.03, days: [-180, -1], depends: {age: -0.3, depression: 0.9}}
  cancer:         {concepts: [443392], share: 0.07, days: [-180, -1], depends: {age: 0.3, mastectomy: 4, colorectal: 2.5, thoracotomy: 2.5}}
  hypertension:   {concepts: [320128], share: 0.33, days: [-180, -1], depends: {age: 0.6, frailty: 0.5}}
  diabetes:       {concepts: [201820], share: 0.1, days: [-180, -1], depends: {hypertension: 0.9, frailty: 0.5}}
  heart_disease:  {concepts: [321588], share: 0.07, days: [-180, -1], depends: {age: 0.5, hypertension: 0.7, coronary_bypass: 4}}
  smoking:        {concepts: [903654], share: 0.13, days: [-180, -1], depends: {substance_use: 1.5}}
  prior_opioid:   {concepts: [21604254, 1103640], share: 0.12, days: [-180, -31], depends: {chronic_pain: 1.5, cancer: 0.7, substance_use: 1}}
  benzodiazepine: {concepts: [21604565], share: 0.07, days: [-180, -1], depends: {anxiety: 2.2}}
  nsaid:          {concepts: [21603933], share: 0.2, days: [-180, -1], depends: {osteoarthritis: 1.2, chronic_pain: 0.8}}
  statin:         {concepts: [21601855], share: 0.15, days: [-180, -1], depends: {heart_disease: 2, diabetes: 1}}

measurements:
  weight:     {concept: 3025315, mean: 86, sd: 17, limits: [35, 220], share: 0.85, days: [-180, -1], units: {9529: [1, 1]}, depends: {female: -0.7, diabetes: 0.5}}
  haemoglobin: {concept: 3000963, mean: 14, sd: 1.5, limits: [5, 20], normal: [12, 17], share: 0.8, days: [-30, 0], units: {8713: [1, 1]}, depends: {female: -0.8, frailty: -0.4, cancer: -0.6}}
  creatinine: {concept: 3016723, mean: 1, sd: 0.25, limits: [0.3, 9], normal: [0.6, 1.3], share: 0.7, days: [-30, 0], units: {8840: [1, 1]}, depends: {frailty: 0.4, diabetes: 0.5}}
  pain_score: {concept: 43055141, mean: 3, sd: 2, limits: [0, 10], decimals: 0, share: 0.6, days: [-30, -1], units: {0: [1, 1]}, depends: {chronic_pain: 1}}

risk:                     # log-odds
  intercept: -3.4
  terms:
    prior_opioid: 1.3
    chronic_pain: 0.5
    depression: 0.35
    anxiety: 0.2
    substance_use: 0.7
    cancer: 0.6
    smoking: 0.3
    benzodiazepine: 0.3
    diabetes: 0.15
    female: 0.1
    age: -0.08
    pain_score: 0.12
    spinal_fusion: 0.7
    laminectomy: 0.3
    knee_replacement: 0.5
    thoracotomy: 0.5
    leg_fracture: 0.4
    appendectomy: -0.7
    cholecystectomy: -0.5
    inguinal_hernia: -0.5
    codes: 0.11
    age * age: -0.04
    prior_opioid * benzodiazepine: 0.6
    prior_opioid * spinal_fusion: 0.5
    chronic_pain * depression: 0.5
    prior_opioid * cancer: -0.5
