// Bundles the page into the folder that is named on the command line.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const bundled = ["preact", "@preact/signals", "@preact/signals-core"];
const licenceOf = (name) => readFileSync(`node_modules/${name}/LICENSE`, "utf8").trim();
const notices = [...new Set(bundled.map(licenceOf))].join("\n\n");

await build({
  entryPoints: [
    { in: "src/main.tsx", out: "page" },
    { in: "src/style/page.css", out: "page" },
  ],
  outdir: process.argv[2],
  bundle: true,
  minify: true,
  target: ["chrome111", "firefox115", "safari16.4"],
  footer: { js: `/*! This page includes ${bundled.join(", ")}.\n\n${notices}\n*/` },
  logLevel: "warning",
});
