#include "symbols/dwarf/line_table.h"

#include <dwarf.h>

#include "base/cursor.h"

struct line_machine {
    struct line_table *table;
    uint64_t code_start;
    struct cursor program;

    // From the header.
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts; // of the standard opcodes, from 1

    struct line_row row;
    size_t first_row; // of the sequence so far
};

static const struct line_row initial_row = {.file = 1, .line = 1};

static bool read_header(struct line_machine *machine, struct cursor in)
{
    uint64_t length = cursor_u32le(&in);
    size_t offset_size = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
    in = cursor_part(&in, length == UINT32_MAX ? cursor_u64le(&in) : length);
    unsigned version = cursor_u16le(&in);
    cursor_take(&in, version >= 5 ? 2 : 0); // the sizes of addresses and segments
    struct cursor header = cursor_part(&in, cursor_little_endian(&in, offset_size));
    machine->instruction_size = cursor_u8(&header);
    cursor_take(&header, version >= 4 ? 2 : 1); // operations per instruction, and default_is_stmt
    machine->line_base = (int8_t)cursor_u8(&header);
    machine->line_range = cursor_u8(&header);
    machine->opcode_base = cursor_u8(&header);
    machine->operand_counts = cursor_take(&header, machine->opcode_base - UINT64_C(1));
    machine->program = in;
    return !header.failed && version >= 2 && version <= 5 && machine->line_range;
}

// SLEB128.
static uint64_t take_signed(struct cursor *in)
{
    size_t start = cursor_offset(in);
    uint64_t value = cursor_varint(in);
    size_t bits = 7 * (cursor_offset(in) - start);
    return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

// Of several rows for one address, the last describes the instruction there.
static void add_row(struct line_machine *machine)
{
    __auto_type rows = &machine->table->rows;
    if (rows->len > machine->first_row && VEC_LAST(rows).address == machine->row.address)
        rows->len--;
    VEC_PUSH(rows, machine->row);
}

static void end_sequence(struct line_machine *machine)
{
    struct line_table *table = machine->table;
    uint64_t first = machine->first_row, count = table->rows.len - first;
    uint64_t start = count ? table->rows.items[first].address : 0, end = machine->row.address;
    if (count && machine->code_start <= start && start < end && table->rows.len <= UINT32_MAX)
        VEC_PUSH(&table->sequences, {start, end, first << 32 | count});
    else
        table->rows.len = first;
    machine->first_row = table->rows.len;
    machine->row = initial_row;
}

static void run_extended(struct line_machine *machine)
{
    struct cursor operands = cursor_part(&machine->program, cursor_varint(&machine->program));
    unsigned opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address =
            cursor_little_endian(&operands, MIN(cursor_left(&operands), sizeof(uint64_t)));
}

static void advance(struct line_machine *machine, uint64_t instructions)
{
    machine->row.address += instructions * machine->instruction_size;
}

static void run_standard(struct line_machine *machine, unsigned opcode)
{
    struct cursor *in = &machine->program;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        advance(machine, cursor_varint(in));
        break;
    case DW_LNS_advance_line:
        machine->row.line += (uint32_t)take_signed(in);
        break;
    case DW_LNS_set_file:
        machine->row.file = (uint32_t)cursor_varint(in);
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (unsigned)(UINT8_MAX - machine->opcode_base) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += cursor_u16le(in);
        break;
    default:
        for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
            cursor_varint(in);
    }
}

void line_table_read(struct line_table *table, struct str bytes, uint64_t code_start)
{
    struct line_machine machine = {.table = table, .code_start = code_start, .row = initial_row};
    if (!read_header(&machine, cursor_of(bytes)))
        return;
    while (cursor_left(&machine.program)) {
        unsigned opcode = cursor_u8(&machine.program);
        if (opcode >= machine.opcode_base) {
            unsigned step = opcode - machine.opcode_base;
            advance(&machine, step / machine.line_range);
            machine.row.line += (uint32_t)machine.line_base + step % machine.line_range;
            add_row(&machine);
        } else if (opcode) {
            run_standard(&machine, opcode);
        } else {
            run_extended(&machine);
        }
    }
    VEC_SORT_BY_KEY(&table->sequences);
}

void line_table_deinit(struct line_table *table)
{
    VEC_FREE(&table->sequences);
    VEC_FREE(&table->rows);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    const struct range *sequence = ranges_find(&table->sequences, address);
    if (!sequence)
        return NULL;
    const struct line_row *rows = table->rows.items + (sequence->value >> 32);
    size_t count = count_keys_up_to(rows, (uint32_t)sequence->value, sizeof *rows, address);
    return count ? &rows[count - 1] : NULL;
}
