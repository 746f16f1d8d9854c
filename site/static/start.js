// Runs before the page is drawn, so that the theme never flashes. The other scripts build on it.
"use strict";

const vksteps = {
  root: document.documentElement.dataset.root,
  data: {},
  loading: {},

  // Data comes as a script, because a page that was opened from a file may not fetch.
  // A script that was cut off loads too, but leaves nothing for `result` to find.
  load(path, result = () => this.data[path]) {
    return (this.loading[path] ??= new Promise((resolve, reject) => {
      const script = this.element("script", { src: this.root + path });
      script.onload = script.onerror = () => {
        if (result()) return resolve(result());
        delete this.loading[path];
        reject(new Error(`${path} could not be loaded.`));
      };
      document.head.append(script);
    }));
  },

  element(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  },

  // Say in `place` what went wrong, with a button to try again.
  complain(place, error, onclick) {
    const button = this.element("button", { className: "retry", onclick }, "Try again");
    place.replaceChildren(`${error.message} `, button);
  },

  // A browser may refuse storage; a choice then lasts for one page.
  remember(storage, key, value) {
    try { window[storage].setItem(`vksteps-${key}`, value); } catch {}
  },

  recall(storage, key) {
    try { return window[storage].getItem(`vksteps-${key}`); } catch { return null; }
  },

  setTheme(theme) {
    if (theme !== "light" && theme !== "dark") return;
    document.documentElement.dataset.theme = theme;
    this.remember("localStorage", "theme", theme);
  },
};

document.documentElement.classList.add("js");
vksteps.setTheme(vksteps.recall("localStorage", "theme"));

// Firefox gives each file its own storage, so between files the theme travels in the address.
if (location.protocol === "file:" && /^\?(light|dark)$/.test(location.search)) {
  vksteps.setTheme(location.search.slice(1));
  history.replaceState(null, "", location.href.replace(location.search, ""));
}
