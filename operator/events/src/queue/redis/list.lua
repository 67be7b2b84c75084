-- Lends the messages of a list. A message that is taken moves to the hash `taken` under a new id, and the sorted
-- set `leases` says until when it is lent. Redis undoes nothing after an error, so a copy is always made first.
local list, taken, leases = KEYS[1], KEYS[2], KEYS[3]
local step, ack_wait = ARGV[1], tonumber(ARGV[2])
local arguments = { unpack(ARGV, 3) }
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local steps = {}

local function forget(id)
  redis.call('HDEL', taken, id)
  redis.call('ZREM', leases, id)
end

function steps.take()
  local most, room, largest = tonumber(arguments[1]), tonumber(arguments[2]), tonumber(arguments[3])
  local messages = {}
  local function lend(id, body)
    redis.call('ZADD', leases, now + ack_wait, id)
    messages[#messages + 1] = { id, { body } }
    room = room - #body
  end

  -- A server that is out of memory lets a script go on once it has written, so a full list can still be worked off.
  redis.call('LPOP', list, 0)
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', leases, '-inf', now, 'LIMIT', 0, most)) do
    if room <= 0 then break end
    local body = redis.call('HGET', taken, id)
    if body then lend(id, body) else forget(id) end
  end
  while #messages < most and room > 0 do
    local body = redis.call('LINDEX', list, 0)
    if not body then break end
    if #body > largest then return { messages, 'the first message', false } end
    local id = string.format('%s%06d-%03d', clock[1], clock[2], #messages)
    lend(id, body)
    redis.call('HSET', taken, id, body)
    redis.call('LPOP', list)
  end
  return { messages, false, false }
end

function steps.renew()
  redis.call('LPOP', list, 0)
  for _, id in ipairs(arguments) do redis.call('ZADD', leases, 'XX', now + ack_wait, id) end
end

function steps.acknowledge()
  for _, id in ipairs(arguments) do forget(id) end
end

function steps.give_back()
  for index = #arguments, 1, -1 do
    local body = redis.call('HGET', taken, arguments[index])
    if body then redis.call('LPUSH', list, body) end
    forget(arguments[index])
  end
end

function steps.backlog()
  return redis.call('LLEN', list) + redis.call('HLEN', taken)
end

return steps[step]()
