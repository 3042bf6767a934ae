# Patients transfused during surgery, for studies/transfusion.yaml. docs/synthetic.md explains the keys.
# Cohort size, outcome rate and predictors follow the transfusion paper; the effects are invented.
demo_persons: 4248        # 3,398 eligible
paper_persons: 4248

people: {years: [2004, 2011], ages: [18, 98], mean_age: 64, female: 0.49}

ineligible:               # shares of all persons; the other 80% are eligible
  no_transfusion: 0.03
  wrong_age: 0.02
  wrong_year: 0.04
  no_surgery: 0.03
  no_anaesthesia: 0.025
  cardiac_surgery: 0.035
  respiratory_failure: 0.02

operations:
  general:     {weight: 24, specialty: 38004447, concepts: [4242997, 4164907, 4198190]}
  orthopaedic: {weight: 28, specialty: 38004465, concepts: [43531648, 4211987, 4106397]}
  vascular:    {weight: 11, specialty: 38004496, concepts: [4301351]}
  urology:     {weight: 10, specialty: 38004474, concepts: [4301351]}
  spine:       {weight: 8, specialty: 38004459, concepts: [4208113, 4312605]}
  gynaecology: {weight: 7, specialty: 38004461, concepts: [4021531, 4297990], female: true}
  thoracic:    {weight: 6, specialty: 38004473, concepts: [4096152, 4070880]}
  colorectal:  {weight: 4, specialty: 38004471, concepts: [4096461, 4098879]}
  plastic:     {weight: 0.6, specialty: 38004467, concepts: [4301351]}
  ear_nose_throat: {weight: 0.3, specialty: 38004449, concepts: [4301351]}
  unrecorded:  {weight: 1.1, specialty: 0, concepts: [4301351]}

visits:
  - {days: [-1500, -3], mean: 4, detail: 1}
  - {days: [15, 365], mean: 2, detail: 0.5}

codes:
  condition:   {count: 800, per_visit: 1.5}
  procedure:   {count: 400, per_visit: 1}
  drug:        {count: 800, per_visit: 1.5}
  measurement: {count: 200, per_visit: 2}
  observation: {count: 80, per_visit: 0.3}

traits:
  smoking:          {concepts: [903654], share: 0.42, days: [-1500, -1], depends: {female: -0.5}}
  diabetes:         {concepts: [201820], share: 0.19, days: [-1500, -1], depends: {age: 0.2, frailty: 0.5}}
  coronary_disease: {concepts: [317576], share: 0.13, days: [-1500, -1], depends: {age: 0.5, frailty: 0.5, diabetes: 0.6, smoking: 0.4, vascular: 1}}
  infarction:       {concepts: [4329847], share: 0.03, days: [-1500, -1], depends: {coronary_disease: 2.6}}
  heart_failure:    {concepts: [319835], share: 0.05, days: [-1500, -1], depends: {age: 0.3, frailty: 0.7, coronary_disease: 1, infarction: 0.8}}
  kidney_disease:   {concepts: [46271022], share: 0.08, days: [-1500, -1], depends: {frailty: 0.6, diabetes: 1, heart_failure: 0.7}}
  copd:             {concepts: [255573], share: 0.04, days: [-1500, -1], depends: {age: 0.3, smoking: 1.6}}
  liver_disease:    {concepts: [194984], share: 0.07, days: [-1500, -1], depends: {frailty: 0.5, general: 0.7}}
  sepsis:           {concepts: [132797], share: 0.025, days: [-30, -1], depends: {frailty: 0.8}}
  old_sepsis:       {concepts: [132797], share: 0.02, days: [-365, -31], depends: {frailty: 0.8}}
  ace_inhibitor:    {concepts: [21601783], share: 0.17, days: [-90, -1], depends: {age: 0.2, diabetes: 0.8, heart_failure: 1}}
  arb:              {concepts: [21601822], share: 0.1, days: [-90, -1], depends: {age: 0.2, ace_inhibitor: -2, diabetes: 0.6}}
  aspirin:          {concepts: [1112807], share: 0.24, days: [-90, -1], depends: {age: 0.3, coronary_disease: 1.8}}
  beta_blocker:     {concepts: [21601664], share: 0.25, days: [-90, -1], depends: {coronary_disease: 1.4, heart_failure: 1.2}}
  clopidogrel:      {concepts: [1322184], share: 0.02, days: [-90, -1], depends: {infarction: 1.8, vascular: 1.2}}
  diuretic:         {concepts: [21601461], share: 0.2, days: [-90, -1], depends: {age: 0.2, heart_failure: 2.2, liver_disease: 0.8}}
  statin:           {concepts: [21601855], share: 0.22, days: [-90, -1], depends: {coronary_disease: 1.8, diabetes: 0.8, year: 0.6}}
  stopped_statin:   {concepts: [21601855], share: 0.05, days: [-365, -181]}
  warfarin:         {concepts: [1310149], share: 0.07, days: [-90, -1], depends: {age: 0.3, heart_failure: 1.2}}
  emergency:        {concepts: [4250892], share: 0.13, days: [0, 0], depends: {sepsis: 1.8}}
  non_rbc:          {concepts: [4028665, 4130829, 4023918], share: 0.2, days: [0, 0], depends: {liver_disease: 1.5, warfarin: 1.2, emergency: 0.6}}

measurements:             # units: {concept: [share of records, factor]}; concept 0 is no unit
  height:      {concept: 3036277, mean: 176, sd: 7, limits: [135, 210], share: 0.9, days: [-1500, -1], units: {8582: [0.8, 1], 9330: [0.2, 0.393701]}, depends: {female: -1.9}}
  weight:      {concept: 3025315, mean: 86, sd: 17, limits: [35, 220], share: 0.93, days: [-365, -1], units: {9529: [0.72, 1], 8739: [0.24, 2.204623], 0: [0.04, 2.204623]}, depends: {height: 0.45, diabetes: 0.5}}
  asa_class:   {concept: 4199571, mean: 2.6, sd: 0.5, limits: [1, 5], decimals: 0, share: 0.97, days: [0, 0], units: {0: [1, 1]}, depends: {frailty: 0.6, heart_failure: 0.8, sepsis: 1, emergency: 0.5}}
  fluid_ratio: {concept: 2000000001, mean: 2.2, sd: 0.7, limits: [0.1, 8], decimals: 2, share: 0.88, days: [0, 0], units: {8523: [1, 1]}, depends: {emergency: 0.4, vascular: 0.4}}
  haemoglobin: {concept: 3000963, mean: 11.5, sd: 1.7, limits: [4, 18], normal: [12, 17], share: 0.9, days: [-30, -1], units: {8713: [1, 1]}, depends: {female: -0.4, kidney_disease: -0.6}}

risk:                     # log-odds
  intercept: -4.26
  terms:
    age: 0.2
    year: -0.4
    asa_class: 0.3
    fluid_ratio: 0.4
    weight: -0.15
    non_rbc: 0.7
    heart_failure: 0.55
    kidney_disease: 0.35
    liver_disease: 0.3
    copd: 0.3
    smoking: 0.2
    sepsis: 0.4
    diuretic: 0.2
    emergency: 0.3
    vascular: 0.6
    thoracic: 0.7
    gynaecology: -0.5
    heart_failure * fluid_ratio: 0.35
    non_rbc * emergency: 0.4
