// Gives each snippet a button that copies it.

for (const snippet of navigator.clipboard ? document.querySelectorAll("pre.copy") : []) {
  const button = Object.assign(document.createElement("button"), { className: "quiet small", textContent: "Copy" });
  button.addEventListener("click", async () => {
    const copying = navigator.clipboard.writeText(snippet.textContent);
    button.textContent = await copying.then(
      () => "Copied",
      () => "Select it to copy",
    );
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  snippet.after(button);
}
