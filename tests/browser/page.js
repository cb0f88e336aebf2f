// Reads and drives an open flame graph.

export const MAGENTA = "rgb(230,0,230)";

export function box(page, name) {
  return page
    .locator("#frames > *")
    .filter({ has: page.locator(`title:text-matches("^${name} ")`) });
}

export function readBoxes(page) {
  return page.$$eval("#frames > *", (elements) =>
    elements.map((element) => ({
      name: element.querySelector("title").textContent.split(" ")[0],
      x: Number(element.querySelector("rect").getAttribute("x")),
      width: Number(element.querySelector("rect").getAttribute("width")),
      fill: element.querySelector("rect").getAttribute("fill"),
      label: element.querySelector("text").textContent,
      state: element.getAttribute("class") ?? "",
    })),
  );
}

export async function namesOf(page, isWanted) {
  return (await readBoxes(page)).filter(isWanted).map(({ name }) => name);
}

/** Returns what the page says was matched. */
export async function search(page, term) {
  if (await page.isVisible("#matched")) await page.keyboard.press("Control+f");
  page.once("dialog", (dialog) => dialog.accept(term));
  await page.keyboard.press("Control+f");
  return (await page.textContent("#matched")).replace("Matched: ", "");
}
