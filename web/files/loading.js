/** @file The nodes that open a file: their lists, their upload buttons, and files dropped on the canvas. */

import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";
import { element } from "../dom.js";
import { growTo, noteChange, showFailure } from "../host.js";

/** Our block in a WAV or FLAC file: its name, one or two lengths, and the start of the record. */
const TAKE_MARK = /mlay.{8,12}\{"/s;

/** For each node, the suffixes that it opens, and whether a file with one of them is meant for it and no other. */
export const LOADERS = {
  MusicLayoutLoadTake: {
    suffixes: [".wav", ".flac"],
    claims: async (file) => TAKE_MARK.test(new TextDecoder("latin1").decode(await file.arrayBuffer())),
  },
  MusicLayoutLoadLayout: {
    suffixes: [".json", ".txt"],
    claims: async (file) => /^\s*<layout>/m.test(await file.text()) || Array.isArray((await jsonOf(file))?.sections),
  },
  MusicLayoutLoadMarkers: {
    suffixes: [".csv", ".tsv", ".txt", ".edl", ".otio"],
    claims: (file) => /\.(edl|otio)$/i.test(file.name),
  },
  MusicLayoutExtract: { suffixes: [".mid", ".midi", ".kar", ".rmi"], claims: () => true },
};

const jsonOf = (file) => new Response(file).json().catch(() => null);
const fileList = (node) => node.widgets.find((widget) => widget.name === "file");
const opens = (type, file) => LOADERS[type].suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix));

/** Give the node an upload button, and let it take a file that is dropped on it. */
export function setUpLoader(node) {
  const choose = () => chooseFile(LOADERS[node.comfyClass].suffixes.join(","), (file) => load(node, file));
  const widget = node.addWidget("button", "upload", "", choose, { serialize: false });
  widget.label = "choose file to upload";
  widget.serialize = false;
  fileList(node).value ??= ""; // an empty list would show "undefined"
  growTo(node, 0, 0);
  refreshList(node); // ComfyUI's list is as old as the page

  node.onDragOver = (event) => [...(event.dataTransfer?.items ?? [])].some((item) => item.kind === "file");
  node.onDragDrop = (event) => {
    const file = [...event.dataTransfer.files].find((each) => opens(node.comfyClass, each));
    if (file) load(node, file);
    return Boolean(file);
  };
}

/** Call it when a file has been saved. */
export function refreshFileLists() {
  const nodes = [app.rootGraph, ...app.rootGraph.subgraphs.values()].flatMap((graph) => graph.nodes);
  nodes.filter((node) => node.comfyClass in LOADERS).forEach(refreshList);
}

function refreshList(node) {
  api
    .fetchApi(`/object_info/${node.comfyClass}`)
    .then((response) => response.json())
    .then((answer) => {
      const names = answer[node.comfyClass].input.required.file[1].options;
      fileList(node).options.values.splice(0, Infinity, ...names); // Nodes 2.0 of older frontends keeps the array
    })
    .catch(console.warn);
}

/** ComfyUI would make a stock Load Audio of a take or a MIDI file, and refuse a layout. */
export function openDroppedFiles() {
  const { handleFile, handleAudioFileList } = app;
  app.handleFile = async (file, ...others) => {
    if (!(await addLoaderFor(file))) return handleFile.call(app, file, ...others);
  };
  app.handleAudioFileList = async (files, ...others) => {
    const rest = [];
    for (const file of files) if (!(await addLoaderFor(file))) rest.push(file);
    return handleAudioFileList.call(app, rest, ...others);
  };
}

/** @returns {Promise<boolean>} Whether the file is one of ours. */
async function addLoaderFor(file) {
  const type = Object.keys(LOADERS).find((each) => opens(each, file));
  if (!type || !(await LOADERS[type].claims(file))) return false;
  const node = window.LiteGraph.createNode(type);
  node.pos = [...app.canvas.graph_mouse];
  app.canvas.graph.add(node);
  app.canvas.graph_mouse[1] += node.size[1] + 2 * window.LiteGraph.NODE_TITLE_HEIGHT; // for the next file of this drop
  await load(node, file);
  return true;
}

async function load(node, file) {
  const name = await upload(file);
  if (!name) return;
  const list = fileList(node);
  if (!list.options.values.includes(name)) list.options.values.push(name);
  list.value = name;
  list.callback?.(name);
  node.setDirtyCanvas(true);
  noteChange();
}

/** Open the browser's file dialog. @param {(file: File) => void} use */
export function chooseFile(accept, use) {
  const picker = element("input", { type: "file", accept });
  picker.addEventListener("change", () => use(picker.files[0]));
  picker.click();
}

/** @returns {Promise<?string>} Its name in ComfyUI's input folder. A failure is shown, and gives null. */
export async function upload(file) {
  const body = new FormData();
  body.append("image", file); // ComfyUI's route takes any kind of file under this name, and replaces none
  try {
    const response = await api.fetchApi("/upload/image", { method: "POST", body });
    if (!response.ok) throw new Error(`${response.status} ${response.statusText}`);
    return (await response.json()).name;
  } catch (error) {
    showFailure(`Could not upload ${file.name}`, `${error.message}. Copy it to ComfyUI's input folder instead.`);
    return null;
  }
}
