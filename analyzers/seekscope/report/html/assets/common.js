// What the pictures share. The scripts are joined into one, in the order that page.py gives.
"use strict";

const PLOTLY_CONFIG = { displayModeBar: false, doubleClick: false, showTips: false };

// Names reach the page only as text nodes, never as markup.
function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// Escapes text for Plotly, which reads tags and entities in its labels.
function plotlyText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function count(number) {
  return number.toLocaleString("en");
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function baseLayout(theme) {
  return {
    paper_bgcolor: theme.paper,
    plot_bgcolor: theme.panel,
    font: { family: "system-ui, sans-serif", size: 12, color: theme.muted },
    showlegend: false,
  };
}

// Returns a paragraph for each [label, text].
function paragraphs(lines) {
  return lines.map(([label, text]) => element("p", element("span", label), " ", text));
}

function showTooltip(lines, { clientX, clientY }) {
  const tooltip = document.getElementById("tooltip");
  tooltip.replaceChildren(...paragraphs(lines));
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = clientX + width + 30 < innerWidth ? clientX + 14 : clientX - width - 14;
  const top = clientY + height + 30 < innerHeight ? clientY + 14 : clientY - height - 14;
  Object.assign(tooltip.style, { left: `${Math.max(left, 0)}px`, top: `${Math.max(top, 0)}px` });
}

function hideTooltip() {
  document.getElementById("tooltip").hidden = true;
}
