const query = new URLSearchParams(location.search).get("q")?.trim();
const results = document.querySelector("#results");

if (results && query) {
  const products = [...document.querySelectorAll(".product")];
  const misses = products.filter(
    (product) => !product.textContent.toLowerCase().includes(query.toLowerCase()),
  );
  for (const product of misses) product.parentElement.hidden = true;
  results.textContent = `${products.length - misses.length} found for “${query}”`;
  results.scrollIntoView();
}

let inBasket = 0;
document.querySelector("#add")?.addEventListener("click", () => {
  document.querySelector("#basket").textContent =
    `${++inBasket} in your basket. This is a demo, so nothing will ship.`;
});
