// Draws the views that Python sends, and sends back the controls' values. It knows nothing of prices or pages.
// A host carries the messages: the lab's server in a browser tab, or the kernel in a notebook.

const MAX_UPLOAD = 250e6, REST = 200, SLOW = 400;

function element(tag, parent, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  if (made.tabIndex >= 0) made.dataset.lmSuppressShortcuts = "true";  // or JupyterLab would take its keys
  parent?.append(made);
  return made;
}

function button(parent, textContent, onclick, className = "pcl-button") {
  return element("button", parent, { type: "button", textContent, onclick, className });
}

// Reorders a parent's children, but leaves in place those that already are, so that focus and drags survive.
function arrange(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, i) => parent.children[i] === child || parent.insertBefore(child, parent.children[i]));
}

function kept(cache, key, make) {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key);
}

function inSight(node) {
  const box = node.getBoundingClientRect();
  return box.top < innerHeight && box.bottom > 0;
}

function save(name, bytes) {
  const link = element("a", null, { download: name, href: URL.createObjectURL(new Blob([bytes])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function setOptions(menu, options) {
  if (menu.dataset.options === String(options)) return;
  menu.dataset.options = options;
  menu.replaceChildren(...options.map(([value, textContent]) => element("option", null, { value, textContent })));
}

// Text that is being typed is not replaced by a view that arrives meanwhile.
function textBox(row, key, app) {
  const box = element("input", row, { type: "text", spellcheck: false, autocomplete: "off" });
  box.oninput = () => { box.dataset.typing = "yes"; };
  box.onchange = box.onblur = () => {
    if (box.dataset.typing) app.set(key, box.value);
    delete box.dataset.typing;
  };
  box.show = value => { if (!box.dataset.typing) box.value = value; };
  return box;
}

// Each kind of control adds its inputs to a row, and returns the one to label and a function that shows a value.
const KINDS = {
  text(row, key, app) {
    const box = textBox(row, key, app);
    return [box, (field, value) => { box.placeholder = field.hint; box.show(value); }];
  },
  dial(row, key, app) {
    const slider = element("input", row, { type: "range", min: 0 }), box = textBox(row, key, app);
    return [box, (field, value) => {
      const exact = field.options.findIndex(([step]) => step === value);
      slider.max = field.options.length - 1;
      slider.value = exact >= 0 ? exact : field.step ?? (value ? slider.value : 0);
      slider.setAttribute("aria-label", field.label);
      slider.setAttribute("aria-valuetext", value);
      slider.oninput = () => { delete box.dataset.typing; app.set(key, box.value = field.options[slider.value][0]); };
      box.show(value);
    }];
  },
  choice(row, key, app) {
    const menu = element("select", row, { onchange: () => app.set(key, menu.value) });
    return [menu, (field, value) => { setOptions(menu, field.options); menu.value = value; menu.disabled = !field.options.length; }];
  },
  switch(row, key, app) {
    const box = element("input", null, { type: "checkbox", onchange: () => app.set(key, box.checked ? "on" : "") });
    row.prepend(box);
    return [box, (_, value) => { box.checked = Boolean(value); }];
  },
  many(row, key, app) {
    const menu = element("select", row), list = element("ul", row, { className: "pcl-list" });
    return [menu, (field, value) => {
      const chosen = value.split(",").filter(Boolean);
      setOptions(menu, [["", "Add…"], ...field.options]);
      menu.onchange = () => { app.set(key, String([...new Set([...chosen, menu.value])])); menu.value = ""; };
      showList(list, chosen, left => app.set(key, left.join(",")));
    }];
  },
  files(row, key, app) {
    const box = textBox(row, key, app), listKey = `${key}.uploads`;
    const picker = element("input", row, { type: "file", multiple: true, hidden: true });
    const buttons = element("div", row, { className: "pcl-buttons" }), list = element("ul", row, { className: "pcl-list" });
    button(buttons, "Upload", () => picker.click());
    const again = button(buttons, "Read again", () => app.set("reread", String(Date.now())));
    picker.onchange = async () => { await app.upload(listKey, [...picker.files]); picker.value = ""; };
    return [box, (field, value) => {
      box.placeholder = field.hint;
      box.show(value);
      again.hidden = !value;
      showList(list, app.value(listKey).split("\n").filter(Boolean), left => app.set(listKey, left.join("\n")));
    }];
  },
};

function showList(list, names, change) {
  if (list.dataset.names === String(names)) return;
  list.dataset.names = names;
  list.replaceChildren();
  for (const name of names) {
    const remove = button(element("li", list, { textContent: name }), "×", () => change(names.filter(n => n !== name)), "pcl-link");
    remove.setAttribute("aria-label", `Remove ${name}`);
  }
}

function makeField({ key, kind }, app) {
  const row = element("div", null, { className: `pcl-field pcl-${kind}` }), label = element("label", row);
  const [input, show] = KINDS[kind](row, key, app), message = element("p", null, { className: "pcl-message", role: "alert" });
  label.htmlFor = input.id = `pcl-${Math.random()}`;
  row.dataset.key = key;
  row.show = field => {
    label.textContent = field.label;
    row.title = field.hint;
    show(field, app.value(key));
    input.setAttribute("aria-invalid", Boolean(field.message));
    const isNew = field.message && message.textContent !== field.message;
    message.textContent = field.message;
    if (!field.message) message.remove();
    else if (isNew) row[key.includes(":") ? "prepend" : "append"](message);
    return isNew;
  };
  return row;
}

function makeSection(id, app) {
  const node = element("section", null), head = element("div", node, { className: "pcl-head" });
  const title = element("h3", head), plot = element("div", node, { role: "img" }), body = element("div", node);
  button(head, "Save CSV", () => app.act(`save:${id}`), "pcl-link");
  node.dataset.id = id;
  let spec, drawn, html;

  node.draw = async () => {
    if (!spec || !plot.offsetWidth) return;
    const color = getComputedStyle(node).color, now = JSON.stringify([spec, plot.offsetWidth, plot.offsetHeight, color]);
    if (now === drawn) return;
    drawn = now;
    const [{ data, layout }, width, height] = JSON.parse(now);
    Object.assign(layout, { width, height, font: { ...layout.font, color } });
    await (await app.plotly).react(plot, data, layout, { displayModeBar: false });
    plot.dispatchEvent(new Event("pcl-drawn", { bubbles: true }));
  };
  node.show = section => {
    node.className = section.half ? "pcl-half" : "";
    if (section.is_skipped) return;
    spec = section.spec;
    head.hidden = !section.title;
    plot.hidden = !spec;
    plot.style.height = `${section.height}px`;
    plot.setAttribute("aria-label", title.textContent = section.title ?? "");
    if (html !== section.html) body.innerHTML = (html = section.html) ?? "";
  };
  new ResizeObserver(() => app.isAtRest && node.draw()).observe(node);
  return node;
}

class App {
  constructor(parent, host) {
    this.host = host;
    this.values = { page: "breakeven", ...host.values, reread: String(Date.now()) };
    [this.defaults, this.changed, this.pages] = [{}, {}, new Map()];
    this.plotly = host.plotly();
    this.root = element("div", parent, { className: "pcl tex2jax_ignore mathjax_ignore" });
    this.nav = element("nav", this.root);
    this.notice = element("div", null, { className: "pcl-notice", role: "alert" });
    this.root.addEventListener("click", event => {
      const page = event.target.closest("a[href^='#page=']")?.hash.slice("#page=".length);
      if (page) { event.preventDefault(); this.go(page); }
    });
    this.refresh();
  }

  value(key) { return this.values[key] ?? this.defaults[key] ?? ""; }

  set(key, value) {
    if (value === this.value(key)) return;
    this.changed[key] ??= this.value(key);
    this.values[key] = value;
    this.refresh();
  }

  replace(values) {
    this.values = { page: "breakeven", ...values, reread: this.values.reread };
    this.refresh();
  }

  go(page) {
    this.values.page = page;
    this.remember(true);
    this.refresh();
  }

  remember(isStep = false) {
    const typed = Object.entries(this.values).filter(([key, value]) => key !== "reread" && value !== (this.defaults[key] ?? ""));
    this.host.remember(Object.fromEntries(typed), isStep);
  }

  // One request at a time. What changes meanwhile goes in the next, so a drag never builds a backlog.
  async refresh(everything = false) {
    clearTimeout(this.resting);
    this.isStale = true;
    this.isAtRest = false;
    this.root.dataset.state = "busy";
    if (this.isAsking) return;
    this.isAsking = true;
    let view;
    for (; this.isStale; everything = false) {
      const shown = this.pages.get(this.values.page)?.results, changed = this.changed;
      const skip = everything || !shown?.isConnected ? [] : [...shown.children].filter(node => !inSight(node)).map(node => node.dataset.id);
      [this.isStale, this.changed] = [false, {}];
      view = await this.ask({ changed, skip });
      if (view) await this.show(view, everything);
      else this.changed = { ...this.changed, ...changed };
    }
    this.isAsking = false;
    if (!view) this.root.dataset.state = "failed";
    else if (everything || !view.sections.some(section => section.is_skipped)) this.resting = setTimeout(() => this.rest(), everything ? 0 : REST);
    else this.resting = setTimeout(() => this.refresh(true), REST);
  }

  // Charts out of sight wait for the controls to rest, and take turns, so that those in sight keep up.
  async rest() {
    this.isAtRest = true;
    this.remember();
    for (const node of [...this.pages.get(this.values.page)?.results.children ?? []]) {
      if (!this.isAtRest) return;
      await node.draw();
      await new Promise(resolve => setTimeout(resolve));
    }
    if (this.isAtRest) this.root.dataset.state = "ready";
  }

  async ask(request, bytes) {
    const slow = setTimeout(() => this.root.classList.add("pcl-slow"), SLOW);
    const waiting = this.host.patience && setTimeout(() => this.tell(this.host.gone), this.host.patience);
    try {
      const [reply, data] = await this.host.ask(JSON.stringify({ page: this.values.page, values: this.values, ...request }), bytes);
      this.tell(reply.failed);
      return reply.failed ? null : { ...reply, data };
    } catch {
      this.lose();
      return null;
    } finally {
      [slow, waiting].forEach(clearTimeout);
      this.root.classList.remove("pcl-slow");
    }
  }

  lose() {
    this.tell(this.host.gone);
    this.root.dataset.state = "failed";
    this.remember();
  }

  tell(message) {
    this.notice.textContent = message ?? "";
    if (message) this.nav.after(this.notice);
    else this.notice.remove();
  }

  async act(action) {
    const reply = await this.ask({ action });
    if (reply?.file) save(reply.file, reply.data);
    if (reply?.go) { Object.assign(this.values, reply.updates); this.go(reply.go); }
  }

  async upload(key, files) {
    const names = [];
    for (const file of files.filter(file => file.size <= MAX_UPLOAD))
      names.push((await this.ask({ upload: file.name }, await file.arrayBuffer()))?.uploaded);
    this.set(key, [this.value(key), ...names].filter(Boolean).join("\n"));
    const large = files.find(file => file.size > MAX_UPLOAD);
    if (large) setTimeout(() => this.tell(`${large.name} is over 250 MB. Type its path instead.`), names.length ? 2000 : 0);
  }

  async show(view, isRest) {
    for (const field of view.fields) this.defaults[field.key] = field.default;
    for (const [key, value] of Object.entries(view.updates).filter(([key]) => !(key in this.changed))) {
      // A control that was put back to its default goes on following that default.
      if (value === this.defaults[key]) delete this.values[key];
      else this.values[key] = value;
    }
    if (view.page !== this.values.page && this.values.page in view.pages) return;
    this.values.page = view.page;
    this.showNav(view);
    const page = kept(this.pages, view.page, () => this.makePage());
    if (!page.node.isConnected) {
      this.root.querySelector(".pcl-page")?.remove();
      this.root.append(page.node);
      if (this.host.isTab) scrollTo(0, 0);
    }
    page.node.classList.toggle("pcl-alone", !view.fields.length);
    page.banner.hidden = !(page.banner.textContent = view.banner);
    const lines = view.error ? [view.error] : view.verdict;
    page.verdict.replaceChildren(...lines.map(textContent => element("p", null, { textContent })));
    page.verdict.className = view.error ? "pcl-verdict pcl-error" : "pcl-verdict";
    page.verdict.hidden = !lines.length;
    this.showControls(page, view);
    const nodes = view.sections.map(({ id }) => kept(page.sections, id, () => makeSection(id, this)));
    arrange(page.results, nodes);
    view.sections.forEach((section, i) => nodes[i].show(section));
    if (!isRest) await Promise.all(nodes.filter(inSight).map(node => node.draw()));
  }

  makePage() {
    const node = element("div", null, { className: "pcl-page" }), banner = element("p", node, { className: "pcl-banner" });
    const controls = element("div", node, { className: "pcl-controls" }), main = element("div", node, { className: "pcl-main" });
    const verdict = element("div", main, { role: "status" }), results = element("div", main, { className: "pcl-results" });
    const buttons = element("div", null, { className: "pcl-buttons" });
    return { node, banner, controls, verdict, results, buttons, fields: new Map(), folds: new Map(), sections: new Map() };
  }

  showControls(page, view) {
    const rows = view.fields.map(field => kept(page.fields, field.key, () => makeField(field, this)));
    const within = title => rows.filter((_, i) => view.fields[i].fold === title);
    const folds = [...new Set(view.fields.map(field => field.fold).filter(Boolean))].map(title => {
      const fold = kept(page.folds, title, () => element("summary", element("details"), { textContent: title }).parentNode);
      arrange(fold, [fold.firstChild, ...within(title)]);
      return fold;
    });
    if (!page.buttons.children.length)
      for (const [action, label] of Object.entries(view.buttons)) button(page.buttons, label, () => this.act(action));
    arrange(page.controls, [...within(""), page.buttons, ...folds]);
    const news = rows.filter((row, i) => row.show(view.fields[i]));
    for (const row of news) row.closest("details")?.setAttribute("open", "");
    const top = news[0]?.offsetTop, { scrollTop, clientHeight } = page.controls;
    if (top < scrollTop || top + news[0]?.offsetHeight > scrollTop + clientHeight) page.controls.scrollTop = top - 60;
  }

  showNav(view) {
    if (!this.nav.children.length) {
      element("b", this.nav, { textContent: "Prompt Cache Lab" });
      for (const [page, textContent] of Object.entries(view.pages)) element("a", this.nav, { href: `#page=${page}`, textContent });
      if (this.host.isTab) {
        this.theme = button(this.nav, "", () => this.set("theme", this.values.theme ? "" : "dark"), "pcl-link pcl-end");
        element("a", this.nav, { href: "/lab", target: "_blank", textContent: "JupyterLab" });
      }
    }
    for (const link of this.nav.querySelectorAll("a")) link.ariaCurrent = link.hash === `#page=${view.page}` ? "page" : null;
    if (!this.theme) return;
    this.theme.textContent = this.values.theme ? "Light theme" : "Dark theme";
    document.body.classList.toggle("pcl-dark", Boolean(this.values.theme));
  }
}

export function inBrowser(parent) {
  const inAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const app = new App(parent, {
    isTab: true,
    values: inAddress(),
    gone: "The lab has stopped, so these answers are out of date. Start it again and reload: your inputs are in the address.",
    plotly: () => import("/app/plotly.js").then(() => window.Plotly),
    remember: (values, isStep) => history[isStep ? "pushState" : "replaceState"](true, "", `#${new URLSearchParams(values)}`),
    async ask(head, bytes = "") {
      const headers = { "X-XSRFToken": document.cookie.match(/\b_xsrf=([^;]*)/)?.[1] };
      const response = await fetch("/app/answer", { method: "POST", headers, body: bytes ? new Blob([head, "\n", bytes]) : head });
      if (!response.ok || response.redirected) throw new Error(response.statusText);
      const whole = new Uint8Array(await response.arrayBuffer()), end = whole.indexOf(10);
      return [JSON.parse(new TextDecoder().decode(whole.subarray(0, end))), whole.subarray(end + 1)];
    },
  });
  // Back and Forward change only the page, so that they never undo an input. A pasted address changes everything.
  addEventListener("popstate", ({ state }) => state ? app.replace({ ...app.values, page: inAddress().page }) : app.replace(inAddress()));
  setInterval(async () => {
    const isAlive = await fetch("/app/answer").then(response => response.ok && !response.redirected, () => false);
    if (!isAlive) app.lose();
    else if (app.notice.textContent === app.host.gone) app.refresh();
  }, 3000);
}

export default {
  render({ model, el }) {
    const waiting = new Map();
    model.on("msg:custom", ({ id, head }, [data]) => waiting.get(id)?.([JSON.parse(head), data]));
    const send = (message, bytes) => new Promise(resolve => {
      const id = Math.random();
      waiting.set(id, reply => { waiting.delete(id); resolve(reply); });
      model.send({ id, ...message }, undefined, bytes ? [bytes] : []);
    });
    let remembered;
    const app = new App(el, {
      values: model.get("values"),
      gone: "No answer from the kernel, so these answers are out of date. It is busy, or has stopped: then run this cell again.",
      patience: 6000,
      ask: (head, bytes) => send({ head }, bytes),
      // One copy of plotly.js serves every page in the window.
      plotly: () => window.pclPlotly ??= send({}).then(async ([, script]) => {
        await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
        return window.Plotly;
      }),
      remember(values) { model.set("values", remembered = values); model.save_changes(); },
    });
    model.on("change:values", () => JSON.stringify(model.get("values")) === JSON.stringify(remembered) || app.replace(model.get("values")));
  },
};
