/** @file An upload button for a node whose `file` input lists ComfyUI's input folder. */

import { api } from "../../scripts/api.js";
import { element } from "./dom.js";
import { growTo, noteChange, showFailure } from "./host.js";

const fileList = (node) => node.widgets.find((widget) => widget.name === "file");

/** @param {string[]} suffixes Such as ".wav". A file with one of them can also be dropped on the node. */
export function addUploadButton(node, suffixes) {
  const choose = () => {
    const picker = element("input", { type: "file", accept: suffixes.join(",") });
    picker.addEventListener("change", () => upload(node, picker.files[0]));
    picker.click();
  };
  const widget = node.addWidget("button", "upload", "", choose, { serialize: false });
  widget.label = "choose file to upload";
  widget.serialize = false;
  fileList(node).value ??= ""; // an empty list would show "undefined"
  growTo(node, 0, 0);

  node.onDragOver = (event) => [...(event.dataTransfer?.items ?? [])].some((item) => item.kind === "file");
  node.onDragDrop = (event) => {
    const isAccepted = ({ name }) => suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
    const file = [...event.dataTransfer.files].find(isAccepted);
    if (file) upload(node, file);
    return Boolean(file);
  };
}

async function upload(node, file) {
  const body = new FormData();
  body.append("image", file); // ComfyUI's route takes any kind of file under this name, and replaces none
  try {
    const response = await api.fetchApi("/upload/image", { method: "POST", body });
    if (!response.ok) throw new Error(`${response.status} ${response.statusText}`);
    const { name } = await response.json();
    const list = fileList(node);
    if (!list.options.values.includes(name)) list.options.values.push(name);
    list.value = name;
    list.callback?.(name);
    node.setDirtyCanvas(true);
    noteChange();
  } catch (error) {
    showFailure(`Could not upload ${file.name}`, `${error.message}. Copy it to ComfyUI's input folder instead.`);
  }
}
