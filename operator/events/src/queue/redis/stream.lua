-- Lends the entries of a stream through a consumer group. A pending entry that has been idle for `ack_wait` is free.
local stream = KEYS[1]
local step, ack_wait, group, consumer = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local arguments = { unpack(ARGV, 5) }
local steps = {}

local function find_group()
  if redis.call('EXISTS', stream) == 0 then return nil end
  for _, flat in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local found = {}
    for index = 1, #flat, 2 do found[flat[index]] = flat[index + 1] end
    if found.name == group then return found end
  end
end

local function ensure_group()
  local found = find_group()
  if found then return found end
  redis.call('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
  return find_group()
end

local function set_idle(id, milliseconds)
  redis.call('XCLAIM', stream, group, consumer, 0, id, 'IDLE', milliseconds, 'JUSTID')
end

function steps.take()
  local most, room, largest = tonumber(arguments[1]), tonumber(arguments[2]), tonumber(arguments[3])
  local last_id = ensure_group()['last-delivered-id']
  local free = redis.call('XPENDING', stream, group, 'IDLE', ack_wait, '-', '+', most)
  local messages = {}
  for index = 1, most do
    if room <= 0 then break end
    local entry
    if free[index] then
      entry = redis.call('XCLAIM', stream, group, consumer, 0, free[index][1])[1]
      -- It has been deleted or trimmed away.
      if not entry then redis.call('XACK', stream, group, free[index][1]) end
    else
      local read = redis.call('XREADGROUP', 'GROUP', group, consumer, 'COUNT', 1, 'STREAMS', stream, '>')
      if not read then break end
      entry = read[1][2][1]
    end
    if entry then
      local size = 0
      -- With what each part takes to send and to keep.
      for _, part in ipairs(entry[2]) do size = size + #part + 32 end
      if size > largest then
        set_idle(entry[1], ack_wait)
        return { messages, 'the entry ' .. entry[1], false }
      end
      messages[#messages + 1] = entry
      room = room - size
    end
  end
  return { messages, false, last_id }
end

function steps.renew()
  ensure_group()
  for _, id in ipairs(arguments) do set_idle(id, 0) end
end

function steps.acknowledge()
  redis.call('XACK', stream, group, unpack(arguments))
end

function steps.give_back()
  -- Idle since 1970, and so free whatever the next reader's `ack_wait` is.
  for _, id in ipairs(arguments) do redis.call('XCLAIM', stream, group, consumer, 0, id, 'TIME', 1, 'JUSTID') end
end

function steps.backlog()
  local found = ensure_group()
  -- Redis does not know the lag before version 7, or while entries ahead of the group have been deleted.
  return found.pending + (found.lag or 0)
end

return steps[step]()
