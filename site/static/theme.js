// The switch between light and dark, whose choice holds for every page, also one that Back returns to.
"use strict";
{
  const { dataset } = document.documentElement;
  let share = () => {};

  document.querySelector(".theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    vksteps.setTheme((dataset.theme ?? system) === "dark" ? "light" : "dark");
    share(dataset.theme);
  });
  for (const type of ["pageshow", "storage", "focus"]) {
    addEventListener(type, () => {
      vksteps.setTheme(vksteps.recall("localStorage", "theme"));
      share(null);
    });
  }

  // Firefox gives each file its own storage, so one file in a hidden frame keeps the choice for all.
  // Its answer comes after the page is drawn, so a link takes the theme along as well.
  if (location.protocol === "file:") {
    const keeper = vksteps.element("iframe", { src: `${vksteps.root}static/theme.html`, hidden: true });
    document.body.append(keeper);
    share = (theme) => keeper.contentWindow.postMessage(theme, "*");
    addEventListener("message", ({ source, data }) => {
      if (source === keeper.contentWindow) vksteps.setTheme(data.theme);
    });
    for (const type of ["click", "auxclick"]) {
      addEventListener(type, (event) => {
        const link = event.target.closest("a[href*='.html']");
        const elsewhere = link?.protocol === "file:" && link.pathname !== location.pathname;
        if (dataset.theme && elsewhere) link.search = dataset.theme;
      });
    }
  }
}
