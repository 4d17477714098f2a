// Space plays and pauses, and the left and right arrows step, whichever control has the focus.
// Menus and sliders still take Up and Down, and buttons take Enter.
function listenForPlaybackKeys({ togglePlay, step }) {
  const actions = { " ": togglePlay, ArrowLeft: () => step(-1), ArrowRight: () => step(1) };
  addEventListener("keydown", (event) => {
    // With a modifier the key is the browser's: Alt+Left goes back.
    if (!actions[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (!(event.repeat && event.key === " ")) actions[event.key]();
  });
}
