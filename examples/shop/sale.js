// Three common faults, made on purpose: a layout shift, a slow click and an uncaught error.
setTimeout(() => {
  const banner = document.createElement("p");
  banner.className = "note promotion";
  banner.textContent = "A late banner, pushing the page down.";
  document.querySelector("main").prepend(banner);
}, 300);

document.querySelector("#discount").addEventListener("click", () => {
  const until = performance.now() + 220 + Math.random() * 400;
  while (performance.now() < until);
  document.querySelector("#basket").textContent = "A third off. This is a demo, so nothing will ship.";
  throw new Error("The voucher service is not defined");
});
