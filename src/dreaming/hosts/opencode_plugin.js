// Written by `dreaming init`, which replaces it, and removed by `dreaming uninstall`.
// It passes OpenCode's events to `python -m dreaming hook EVENT`, as other agents do, and acts on the answers.

import { execFile } from "node:child_process"

const COMMANDS = __COMMANDS__
const TIMEOUT_MILLISECONDS = __TIMEOUT_MILLISECONDS__

// Returns the hook's answer. On any fault it is empty, so OpenCode goes on as it would without us.
function runHook(event, payload) {
  const [program, ...words] = COMMANDS[event]
  const answer = new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MILLISECONDS, windowsHide: true }
    const child = execFile(program, words, options, (_error, stdout) => resolve(stdout))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  })
  return answer.then(JSON.parse).catch(() => ({}))
}

function contextIn(answer) {
  return answer.hookSpecificOutput?.additionalContext
}

function withContext(text, answer) {
  const context = contextIn(answer)
  return context ? `${text}\n\n${context}` : text
}

export const Dreaming = async ({ client, directory }) => {
  let settings = {}
  const starts = new Map() // By session, the answer at its start.
  const openCalls = new Map() // By id, the calls that have begun and not returned.
  const failures = new Map() // By id, the answer to each call that threw an error.

  function ask(event, sessionID, fields = {}) {
    return runHook(event, { session_id: sessionID, cwd: directory, ...fields })
  }

  // OpenCode calls an MCP tool "SERVER_TOOL". Only its settings show where the server's name ends.
  function describeCall(tool, args) {
    const call = { tool_name: tool, tool_input: args }
    const servers = Object.keys(settings.mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"))
    const longestFirst = servers.sort((first, second) => second.length - first.length)
    const server = longestFirst.find((name) => tool.startsWith(`${name}_`))
    if (server) {
      call.mcp_context = { tool_name: tool.slice(server.length + 1) }
    }
    return call
  }

  async function startSession(sessionID) {
    const answer = await ask("SessionStart", sessionID)
    if (answer.systemMessage) {
      client.tui.showToast({ body: { message: answer.systemMessage, variant: "info" } }).catch(() => {})
    }
    return answer
  }

  async function remindOfFailure(part) {
    const call = openCalls.get(part.callID)
    if (openCalls.delete(part.callID)) {
      failures.set(part.callID, await ask("PostToolUse", part.sessionID, { ...call, error: part.state.error }))
    }
    if (failures.has(part.callID)) {
      part.state = { ...part.state, error: withContext(part.state.error, failures.get(part.callID)) }
    }
  }

  return {
    config: async (loaded) => {
      settings = loaded
    },

    // The system prompt is made anew for each request, so what is added here outlasts compaction.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return
      if (!starts.has(sessionID)) {
        starts.set(sessionID, startSession(sessionID))
      }
      const answer = await starts.get(sessionID)
      system.push(withContext(system.pop() ?? "", answer)) // Some models take only one system message.
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (typed.length === 0) return
      const prompt = typed.map((part) => part.text).join("\n")
      const text = contextIn(await ask("UserPromptSubmit", sessionID, { prompt }))
      if (text) {
        const id = `${parts.at(-1).id}m` // Parts are sorted by id.
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
      }
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const call = describeCall(tool, args)
      const answer = await ask("PreToolUse", sessionID, call)
      if (answer.decision === "deny") {
        throw new Error(answer.reason)
      }
      openCalls.set(callID, call)
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      openCalls.delete(callID)
      if (!result) return
      const error = result.metadata?.exit ? result.output : ""
      const answer = await ask("PostToolUse", sessionID, { ...describeCall(tool, args), error })
      if (!contextIn(answer)) return
      if (Array.isArray(result.content)) {
        result.content.push({ type: "text", text: contextIn(answer) }) // An MCP tool's result.
      } else {
        result.output = withContext(result.output, answer)
      }
    },

    // A tool that throws gets no "tool.execute.after", so its reminder is added on the way to the model.
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      for (const part of messages.flatMap((message) => message.parts)) {
        if (part.type === "tool" && part.state.status === "error") {
          await remindOfFailure(part)
        }
      }
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      await ask("PreCompact", sessionID)
    },

    dispose: async () => {
      if (starts.size > 0) {
        await ask("SessionEnd", "")
      }
    },
  }
}
