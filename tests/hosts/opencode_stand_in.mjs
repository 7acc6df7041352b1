// Calls the installed plugin's hooks as OpenCode does, and prints what came of each.
import { readFileSync } from "node:fs"

const { plugin, steps } = JSON.parse(readFileSync(0, "utf8"))
const source = readFileSync(plugin).toString("base64")
const { Vecmory } = await import(`data:text/javascript;base64,${source}`)
const prompts = []
const toasts = []
const client = {
  session: {
    get: async ({ path }) => ({ data: { parentID: path.id === "child" ? "main" : undefined } }),
    promptAsync: async ({ body }) => prompts.push(body),
  },
  tui: { showToast: async ({ body }) => toasts.push(body.message) },
}
const hooks = await Vecmory({ client, directory: process.cwd() })
const results = []
for (const [name, input, output] of steps) {
  results.push(await hooks[name](input, output).then(() => output ?? input, (error) => error.message))
}
console.log(JSON.stringify({ results, prompts, toasts }))
