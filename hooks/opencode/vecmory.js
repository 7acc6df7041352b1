// Relays OpenCode's events to `vecmory hook`, and its replies back. `vecmory install` writes this
// file, and `vecmory uninstall` removes it.
import { execFile, execFileSync } from "node:child_process"

const SETTINGS = {"command": ["vecmory", "hook"]}

const TOOLS = ["recall", "remember", "link", "forget"]
const WATCHED =
  /^(bash|read|skill|write|edit|multiedit|apply_patch|vecmory_.*)$|_.*(write|edit|replace|patch|create|update|insert|append|modify|save|delete|remove|move|rename|copy|(read|view).*file)/i
const TITLE_REQUEST = "You are a title generator"
const PATIENCE = 12_000 // milliseconds; a working hook gives up by itself before that
const PAUSE = 60_000 // after a hook has hung, so that not every call waits for it
const IS_RUN = process.argv.includes("run") && !process.argv.some((a) => /^(-i|--interactive)$/.test(a))

export const Vecmory = async ({ client, directory }) => {
  const [program, ...args] = SETTINGS.command
  const options = { timeout: PATIENCE, killSignal: "SIGKILL", encoding: "utf8", windowsHide: true }
  const sessions = new Map()
  let pausedUntil = 0

  /** What is known of a session. A subagent has one of its own, below the conversation's. */
  async function sessionOf(id) {
    if (!sessions.has(id)) {
      const { data: info } = await client.session.get({ path: { id } })
      const root = info.parentID && (await sessionOf(info.parentID)).root
      const session = { id, permission: info.permission }
      if (!sessions.has(id)) sessions.set(id, Object.assign(session, { root: root || session }))
    }
    return sessions.get(id)
  }

  function payload(name, session, fields) {
    const { root } = session
    return JSON.stringify({
      opencode_event: name,
      cwd: directory,
      session_id: root.id,
      agent_id: session === root ? "" : session.id,
      turn: root.prompt?.id,
      is_run: IS_RUN,
      permission: root.permission,
      ...fields,
    })
  }

  function replyIn(printed) {
    try {
      const { text, notice } = JSON.parse(printed)
      if (notice) client.tui.showToast({ body: { message: notice, variant: "info" } }).catch(() => {})
      return typeof text === "string" ? text : ""
    } catch {
      return ""
    }
  }

  /** The text for the model. Without a working vecmory there is none. */
  function ask(name, session, fields) {
    if (Date.now() < pausedUntil) return Promise.resolve("")
    return new Promise((resolve) => {
      const input = payload(name, session, fields)
      const { stdin } = execFile(program, args, options, (error, printed) => {
        if (error?.killed) pausedUntil = Date.now() + PAUSE
        resolve(error ? "" : replyIn(printed))
      })
      stdin.on("error", () => {}).end(input)
    }).catch(() => "")
  }

  /** `opencode run` exits once the turn has ended, unless its one thread is held. */
  function askAtOnce(name, session, fields) {
    if (Date.now() < pausedUntil) return ""
    const input = payload(name, session, fields)
    return replyIn(execFileSync(program, args, { ...options, input, stdio: "pipe" }))
  }

  async function checkReport(session) {
    const { report: text, prompt } = session
    session.report = undefined
    if (!text) return
    const fields = { text, continuing: session.sentBackIn === prompt.id }
    const objection = IS_RUN ? askAtOnce("report", session, fields) : await ask("report", session, fields)
    if (!objection || session.prompt !== prompt) return
    session.sentBackIn = prompt.id
    // Without these, OpenCode would go on with its default agent, which may be allowed more.
    const { agent, model, system, format } = prompt
    const parts = [{ type: "text", text: objection, synthetic: true }]
    const body = { agent, model, variant: model?.variant, system, format, parts }
    await client.session.promptAsync({ path: { id: session.id }, body })
  }

  function followPart(session, part) {
    if (part.type !== "tool") return
    session.calledIn = part.messageID
    if (part.state.status !== "error" || session.failedCall === part.callID) return
    // No hook can add to a failed call's result, so the reply goes with the next one.
    const { input, error } = part.state
    const fields = { tool_name: part.tool, tool_use_id: part.callID, tool_input: input, error }
    const earlier = session.waiting
    session.failedCall = part.callID
    session.waiting = ask("tool.error", session, fields).then(async (text) => joined(await earlier, text))
  }

  /** A text is the report only if its message ends the turn. */
  function followMessage(session, { id, finish, summary, error }) {
    if (finish !== "stop" || session.said?.id !== id) return
    const isReport = session === session.root && !summary && !error && session.calledIn !== id
    session.report = isReport ? session.said.text : undefined
    session.said = undefined
    if (IS_RUN) return checkReport(session)
  }

  const hooks = {
    async config(config) {
      // OpenCode allows every tool by default. The person's own rules come later, and so prevail.
      const asking = TOOLS.filter((tool) => !SETTINGS.allowed?.includes(tool))
      const own = typeof config.permission === "string" ? { "*": config.permission } : config.permission
      const rules = asking.map((tool) => `vecmory_${tool}`).filter((name) => !own?.[name])
      config.permission = { ...Object.fromEntries(rules.map((name) => [name, "ask"])), ...own }
    },

    async "command.execute.before"({ sessionID, command, arguments: given }) {
      const session = await sessionOf(sessionID)
      session.typed = `/${command} ${given}`
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const session = await sessionOf(sessionID)
      const { typed } = session
      const written = parts.filter((part) => part.type === "text" && !part.synthetic)
      session.typed = undefined
      if (!written.length) return // our objection, or a message of OpenCode's own
      session.prompt = message
      session.task ??= joined(...written.map((part) => part.text))
      await (session.brief ??= ask("session.start", session))
      const prompt = typed ?? joined(...written.map((part) => part.text))
      const text = session === session.root && (await ask("chat.message", session, { text: prompt }))
      const id = `${parts.at(-1).id}v` // parts are ordered by id
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const brief = await sessions.get(sessionID)?.brief
      // Some models take only one system message.
      if (brief && !system[0]?.startsWith(TITLE_REQUEST)) system.push(joined(system.pop(), brief))
    },

    async "tool.execute.after"({ tool, sessionID, callID, args: given }, result) {
      const session = await sessionOf(sessionID)
      const { waiting } = session
      session.waiting = undefined
      const fields = { ...call(session, tool, callID, given), exit: result.metadata?.exit }
      const output = tool === "bash" ? result.output : undefined
      const reply = WATCHED.test(tool) && (await ask("tool.execute.after", session, { ...fields, text: output }))
      const text = joined(await waiting, reply)
      if (text && result.content) result.content.push({ type: "text", text })
      else if (text) result.output = joined(result.output, text)
    },

    async "experimental.text.complete"({ sessionID, messageID: id }, { text }) {
      const session = await sessionOf(sessionID)
      session.said = { id, text: joined(session.said?.id === id && session.said.text, text) }
    },

    async event({ event: { type, properties } }) {
      const { part, info } = properties
      const session = sessions.get(properties.sessionID ?? (part ?? info)?.sessionID)
      if (!session) return
      if (type === "message.part.updated") followPart(session, part)
      if (type === "message.updated") await followMessage(session, info)
      if (type === "session.idle") await checkReport(session)
      if (type === "session.compacted") session.brief = ask(type, session)
      if (type === "session.deleted") sessions.delete(session.id)
    },
  }

  const stopFor = harmless(async ({ tool, sessionID, callID }, { args: given }) => {
    if (!WATCHED.test(tool)) return
    const session = await sessionOf(sessionID)
    await session.waiting // a failure is on record before the call that follows it
    return ask("tool.execute.before", session, call(session, tool, callID, given))
  })

  return {
    ...Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, harmless(hook)])),
    async "tool.execute.before"(input, output) {
      const stop = await stopFor(input, output)
      if (stop) throw new Error(stop)
    },
  }
}

/** An exception would lose the prompt, deny the call or replace its result. */
function harmless(hook) {
  return (...given) => hook(...given).catch(() => {})
}

function call(session, tool, id, given) {
  const task = session === session.root ? undefined : session.task
  return { tool_name: tool, tool_use_id: id, tool_input: given, task }
}

function joined(...texts) {
  return texts.filter(Boolean).join("\n\n")
}
