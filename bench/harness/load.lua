-- For wrk: number each request, and compare each reply with the one that was checked beforehand.
-- Arguments: a file of each request and its reply, parted by NUL; the placeholder; the first number.

local function split(text, separator)
  local pieces, from = {}, 1
  while true do
    local first, last = text:find(separator, from, true)
    pieces[#pieces + 1] = text:sub(from, first and first - 1)
    if not first then return pieces end
    from = last + 1
  end
end

local worker, width, serial
local requests, replies, pending = {}, {}, {}
right, wrong = 0, 0

function setup(thread)
  worker = thread
end

function init(args)
  for index, message in ipairs(split(io.open(args[1], "rb"):read("*a"), "\0")) do
    table.insert(index % 2 == 1 and requests or replies, split(message, args[2]))
  end
  width, serial = #args[2], tonumber(args[3])
end

function request()
  serial = serial + 1
  local id = tostring(serial)
  local turn = serial % #requests + 1
  pending[id] = replies[turn]
  return table.concat(requests[turn], id)
end

function response(status, _, body)
  local id = body:sub(#replies[1][1] + 1, #replies[1][1] + width)
  if status == 200 and pending[id] and body == table.concat(pending[id], id) then
    pending[id] = nil
    right = right + 1
  else
    if wrong == 0 then io.stderr:write(status, " ", body:sub(1, 400)) end
    wrong = wrong + 1
  end
end

function done(summary)
  local errors = summary.errors
  local broken = errors.connect + errors.read + errors.write + errors.timeout
  print(('{"right": %d, "wrong": %d, "broken": %d}'):format(worker:get("right"), worker:get("wrong"), broken))
end
