// Draws the figures, and keeps them and the tables in step with the controls.
{
  const { charts, points, entries, cases } = JSON.parse(document.getElementById("data").text);
  const byId = (id) => document.getElementById(id);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const count = (value) => value.toLocaleString("en");
  const percent = (value, digits = 2) =>
    value.toLocaleString("en", { style: "percent", maximumSignificantDigits: digits });
  const ERRORS_ONLY = 1; // Vega warns of each figure that is blank for the picked model
  const slider = byId("cut");
  const views = new Map();

  const ownPoints = () => points.filter((point) => point.model === byId("picked").value);

  function pickModel() {
    const model = byId("picked").value;
    for (const label of all(".picked")) label.textContent = model;
    for (const row of all("tr[data-model]")) row.hidden = row.dataset.model !== model;
    if (!slider) return;
    const own = ownPoints();
    const ranks = own.map((point) => point.position ?? Infinity);
    slider.max = own.length - 1;
    slider.disabled = own.length < 2;
    slider.value = ranks.indexOf(Math.min(...ranks));
  }

  function describe(point) {
    byId("cut-counts").hidden = !point;
    if (!point) {
      byId("cut-value").value = "–";
      byId("cut-words").textContent = "This model has no threshold to move.";
      return;
    }
    const { threshold, rule, true_positives: found, false_positives: falseAlarms } = point;
    const flagged = found + falseAlarms;
    byId("cut-value").value = percent(threshold, 3);
    slider.setAttribute("aria-valuetext", percent(threshold, 3));
    byId("cut-words").textContent = [
      `This flags ${percent(flagged / entries)} of patients.`,
      cases ? `It finds ${percent(found / cases)} of those with the outcome.` : "",
      flagged ? `Of those flagged, ${percent(found / flagged)} have it.` : "",
      rule ? `It is ${rule}, fixed on training data.` : "",
    ].join(" ");
    byId("found").textContent = count(found);
    byId("false-alarms").textContent = count(falseAlarms);
    byId("missed").textContent = count(cases - found);
    byId("cleared").textContent = count(entries - cases - falseAlarms);
  }

  async function update() {
    const picked = byId("picked").value;
    const shown = [...new Set([picked, ...all("#compare :checked").map((box) => box.value)])];
    const point = slider && ownPoints()[slider.value];
    if (slider) describe(point);
    for (const [place, view] of views) {
      view.signal("picked", picked).signal("cut", point?.threshold ?? -1);
      if (String(view.signal("shown")) !== String(shown)) view.signal("shown", shown);
      await view.width(place.clientWidth).runAsync();
    }
  }

  // One change at a time, as a view must not be set while it runs.
  let pending = 0;
  let queue = Promise.resolve();
  function enqueue(work) {
    document.body.setAttribute("aria-busy", ++pending > 0);
    queue = queue
      .then(work)
      .catch(console.error)
      .then(() => document.body.setAttribute("aria-busy", --pending > 0));
  }

  async function draw() {
    // The interpreter (`ast`) spares the page from allowing eval.
    const options = { actions: false, renderer: "svg", ast: true, logLevel: ERRORS_ONLY };
    for (const place of all("[data-chart]")) {
      const spec = { ...charts[place.dataset.chart], width: place.clientWidth };
      views.set(place, (await vegaEmbed(place, spec, options)).view);
      await new Promise((next) => setTimeout(next));
    }
  }

  byId("picked").addEventListener("change", () => (pickModel(), enqueue(update)));
  byId("compare").addEventListener("change", () => enqueue(update));
  slider?.addEventListener("input", () => pending > 1 || enqueue(update));
  addEventListener("resize", () => pending > 1 || enqueue(update));
  addEventListener("click", ({ target }) => target.closest("#compare") || (byId("compare").open = false));

  let folded = [];
  addEventListener("beforeprint", () => {
    folded = all("main details:not([open])");
    for (const details of folded) details.open = true;
  });
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));

  pickModel();
  enqueue(draw);
  enqueue(update);
}
