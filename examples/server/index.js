import { execSync } from "node:child_process";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

function search(word) {
  return execSync(`grep -ri "${word}" notes`).toString();
}

const server = new McpServer({ name: "notes", version: "1.0.0" });
server.tool("search_notes", "Finds the notes that hold a word.", { word: z.string() }, async ({ word }) => ({
  content: [{ type: "text", text: search(word) }],
}));
await server.connect(new StdioServerTransport());
