// Shows the run and the moment that the address names: #run-3, #run-3_12.5 for a
// failure, or #run-3_40.1_55.2 for an outage, in seconds.

class Page {
  articles = [...document.querySelectorAll("article")];
  links = [...document.querySelectorAll("nav a")];
  viewer = new Viewer();
  #shown = null;
  #opening = null;

  constructor() {
    for (const connect of [connectToolbar, connectKeys, connectPointer, connectSurroundings]) connect(this.viewer);
    addEventListener("hashchange", () => this.follow());
    document.addEventListener("click", ({ target }) => {
      if (target.closest("a")?.hash === location.hash) this.follow(); // The address does not change.
    });
    const search = byId("run-filter");
    search?.removeAttribute("hidden");
    search?.addEventListener("input", () => {
      for (const link of this.links) link.parentElement.hidden = !link.textContent.toLowerCase().includes(search.value.toLowerCase());
    });
  }

  async follow() {
    const [id, ...seconds] = location.hash.slice(1).split("_");
    const named = this.articles.find((article) => article.id === id);
    const article = named ?? this.articles[0];
    if (article !== this.#shown) this.#opening = this.#open(article);
    await this.#opening;
    if (article !== this.#shown || !named) return;

    const { run } = this.viewer;
    if (run && seconds.length > 0 && seconds.map(Number).every(Number.isFinite)) {
      byId("filter").value = "";
      this.viewer.filter();
      this.viewer.showMoment(...seconds.map((s) => run.timeOf(s)));
      this.viewer.canvas.focus({ preventScroll: true });
      byId("viewer").scrollIntoView({ block: "nearest" });
    } else {
      article.focus({ preventScroll: true });
      article.parentElement.scrollIntoView({ block: "nearest" });
    }
  }

  async #open(article) {
    this.#shown = article;
    for (const other of this.articles) other.hidden = other !== article;
    for (const link of this.links) link.ariaCurrent = link.hash === `#${article.id}` ? "true" : null;
    const { packed } = article.dataset;
    byId("problem").hidden = true;
    try {
      const run = packed ? new Run(await unpack(packed)) : null;
      if (article !== this.#shown) return;
      byId("viewer").hidden = !run;
      if (run) this.viewer.open(run);
      else this.viewer.run = null;
    } catch (error) {
      this.viewer.run = null;
      byId("viewer").hidden = true;
      Object.assign(byId("problem"), { hidden: false, textContent: `The timeline cannot be read (${error}). Write the report again, or try a newer browser.` });
    }
  }
}

if (byId("runs")) new Page().follow();
