// Works the controls of a compare.html as a user would, and returns what it saw.
(async () => {
  const element = (id) => document.getElementById(id);
  const nextPicture = () => new Promise((resolve) =>
    new MutationObserver(() => resolve(element("frame").textContent)).observe(element("frame"), { childList: true }));
  const set = async (id, value) => {
    element(id).value = value;
    element(id).dispatchEvent(new Event("input", { bubbles: true }));
    await nextPicture();
    const { width, height } = element("stage");
    return [...element("stage").getContext("2d").getImageData(0, 0, width, height).data];
  };
  const findings = {};
  findings.name = document.querySelector("#right-name .name > span").textContent;
  findings.images = document.images.length;
  findings.plots = document.querySelectorAll("#plots svg").length;
  findings.pointsInALine = document.querySelector("#plots polyline").points.length;

  // The wipe's line covers the column at which it stands.
  const width = element("stage").width;
  const column = (at) => (at >> 2) % width;
  const [left, right, half] = [await set("wipe", 1), await set("wipe", 0), await set("wipe", 0.5)];
  const differs = (a, b) => a.some((code, at) => column(at) > 0 && code !== b[at]);
  findings.wipeShowsBothSides = differs(left, right) &&
    half.every((code, at) => column(at) === width / 2 || code === (column(at) < width / 2 ? left : right)[at]);

  await set("view", "difference");
  const difference = await set("gain", 4);
  const expected = left.map((code, at) => (at % 4 === 3 ? 255 : Math.min(255, 4 * Math.abs(code - right[at]))));
  findings.differenceIsTheDifference = !differs(difference, expected);

  findings.scrubbingChangesThePicture = differs(await set("scrub", 1), difference);
  findings.scrubbedTo = element("frame").textContent;
  element("play").click();
  findings.playedTo = [await nextPicture(), await nextPicture(), await nextPicture()];
  element("play").click();
  return findings;
})();
