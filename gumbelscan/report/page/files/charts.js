// A chart is a picture with spots, each of which is a scan: [its number, and shares of the width and height].

const SPOT_REACH_PX = 24;

for (const chart of document.querySelectorAll("figure[data-spots]")) {
  const ring = element("span", "spot");
  let spots;

  // On a course over time, the nearest moment counts, however far the pointer is from the line.
  const spotAt = ({ clientX, clientY }) => {
    const { left, top, width, height } = chart.getBoundingClientRect();
    const isCourse = chart.matches(".course");
    const apart = ([, x, y]) => Math.hypot(left + x * width - clientX, (top + y * height - clientY) / (isCourse ? 20 : 1));
    spots ??= JSON.parse(chart.dataset.spots);
    const nearest = spots.reduce((best, each) => (apart(each) < apart(best) ? each : best));
    return isCourse || apart(nearest) < SPOT_REACH_PX ? nearest : null;
  };

  chart.onpointermove = (event) => {
    const spot = spotAt(event);
    if (!spot) return ring.remove();
    const [card, x, y] = [cardsById.get(spot[0]), spot[1], spot[2]];
    Object.assign(ring.style, { left: `${100 * x}%`, top: `${100 * y}%` });
    ring.replaceChildren(element("span", x > 0.5 ? "leftwards" : "", chart.matches(".course") ? moment(card) : card.name));
    chart.append(ring);
  };
  chart.onpointerleave = () => ring.remove();
  chart.onclick = (event) => {
    const spot = spotAt(event);
    if (!spot) return;
    viewer.fromChart = true;
    view(cardsById.get(spot[0]));
  };
}
