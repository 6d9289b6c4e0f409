// Going back to a report finds it as it was left. A browser would refill the controls without telling the script.
const controls = [...document.querySelectorAll("select, input:not(#page)"), ...document.querySelectorAll("#page")];
const valueOf = control => (control.type === "checkbox" ? control.checked : control.value);

function setControl(control, value) {
  control[control.type === "checkbox" ? "checked" : "value"] = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
}

function remember() {
  history.replaceState({ written: report.written, values: controls.map(valueOf) }, "");
}

if (history.state?.written === report.written) { // or the file has been written again, maybe with other controls
  history.state.values.forEach((value, at) => {
    if (value !== valueOf(controls[at])) setControl(controls[at], value);
  });
}
addEventListener("input", remember);
addEventListener("hashchange", remember);
