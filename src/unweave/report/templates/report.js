const stacks = JSON.parse(document.getElementById("stacks").textContent);

function draw() {
  const view = document.querySelector("[name=view]:checked")?.value ?? "";
  document.querySelectorAll(".plane").forEach((plane, index) => {
    const { slices, panels } = stacks[index];
    const slider = plane.querySelector(".slider");
    const at = slider?.valueAsNumber ?? 0;
    if (slider) {
      const text = `${slider.dataset.axis} = ${slices[at]}`;
      plane.querySelector("output").value = slider.ariaValueText = text;
    }
    for (const image of plane.querySelectorAll("img")) {
      const views = panels[image.dataset.panel];
      image.src = (views[view] ?? views[""])[at];
    }
  });
  document.body.style.setProperty("--opacity", document.getElementById("opacity")?.value ?? "");
}

addEventListener("input", draw);
addEventListener("pageshow", draw);
