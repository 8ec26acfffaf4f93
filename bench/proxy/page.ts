// A shop's listing of any length, as dense with tags and attributes as real ones are.

const HEAD = `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Cameras</title>
<style>${".card>a:hover{color:#0f766e;text-decoration:underline}".repeat(40)}</style></head><body><ul>`;
const END = `</ul><script>${'for(let i=0;i<n;i++)cards[i].title="Item "+i;'.repeat(80)}</script></body></html>`;
const ICON =
  '<svg viewBox="0 0 16 16" aria-hidden="true"><path d="M8 1l2 5h5l-4 3 2 5-5-3-5 3 2-5-4-3h5z"/></svg>';

function card(at: number): string {
  const id = (Math.imul(at + 1, 2654435761) >>> 0).toString(36);
  return `${at % 20 === 0 ? `<!-- page ${at / 20} -->` : ""}
<li class="card" data-id="${id}"><a href="/cameras/${id}?from=list&amp;at=${at}"><img src="/images/${id}.webp" alt="Camera ${id}" width="320" height="240" loading="lazy"></a>
<h2>Model ${id}</h2><p>It's a <strong>light</strong> body with a "fast" lens, and weighs ${300 + (at % 400)} g.</p>
<span class="price">${at % 900}.99</span><button type="button" onclick="add('${id}')">${at % 4 === 0 ? ICON : ""}Add</button></li>`;
}

export function pageOf(length: number): string {
  let page = HEAD;
  for (let at = 0; page.length + card(at).length + END.length <= length; at++) page += card(at);
  return page.padEnd(length - END.length) + END;
}
