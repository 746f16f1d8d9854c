// Run by test_editions.py in a page that has epub.js: page through a book, and say what is out of sight.
async function openBook(file, width, height, styled) {
  const book = ePub(await file.arrayBuffer());
  await book.opened;
  const rendition = book.renderTo(document.body, { width, height, flow: "paginated", spread: "none" });
  if (!styled) book.spine.hooks.content.register((page) => page.querySelector("link").remove());
  return rendition;
}

async function readSection(rendition, href) {
  await rendition.display(href);
  const [view] = rendition.manager.views.displayed();
  const page = view.contents.document;
  await Promise.all([...page.images].map((image) => image.decode()));
  view.expand();
  const { delta, height } = rendition.manager.layout;
  const fits = (box) =>
    box.top > -1 && box.bottom < height + 1 && box.right < view.width() + 1 &&
    Math.floor((box.left + 1) / delta) === Math.floor((box.right - 1) / delta);

  const seen = [], lost = [...page.images].filter((image) => !fits(image.getBoundingClientRect())).map((image) => image.alt);
  const walker = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT), range = page.createRange();
  for (let node; (node = walker.nextNode()); ) {
    range.selectNodeContents(node);
    const boxes = [...range.getClientRects()].filter((box) => box.width > 2);
    if (boxes.length && node.data.trim()) (boxes.every(fits) ? seen : lost).push(node.data);
  }
  return { text: seen.join(""), lost };
}
