// The encodings are those of the Arm Architecture Reference Manual, chapter C4.
#include "symbols/unwind/instruction.h"

#include "base/cursor.h"

enum { SIZE = 4, WORD = 8, ZERO_REGISTER = 31 };

static unsigned field(uint32_t code, unsigned lowest, unsigned bits)
{
    return code >> lowest & ((1U << bits) - 1);
}

static struct instruction direct(enum flow flow, uint32_t code, unsigned lowest, unsigned bits)
{
    return (struct instruction){SIZE, flow, true, sign_extend(code >> lowest, bits) * SIZE};
}

static struct instruction decode_flow(uint32_t code)
{
    if ((code & 0x7c000000) == 0x14000000) // B, BL
        return direct(code >> 31 ? FLOW_CALL : FLOW_JUMP, code, 0, 26);
    if ((code & 0xff000000) == 0x54000000 || (code & 0x7e000000) == 0x34000000) // B.cond, CBZ
        return direct(FLOW_BRANCH, code, 5, 19);
    if ((code & 0x7e000000) == 0x36000000) // TBZ
        return direct(FLOW_BRANCH, code, 5, 14);
    if ((code & 0xfe9f0000) == 0xd61f0000) { // BR, BLR and RET, also with authentication
        static const enum flow flows[] = {FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_STOP};
        return (struct instruction){SIZE, flows[field(code, 21, 2)]};
    }
    bool is_trap = code >> 16 == 0 || (code & 0xffe00000) == 0xd4200000; // UDF, BRK
    return (struct instruction){SIZE, is_trap ? FLOW_STOP : FLOW_NEXT};
}

struct transfer {
    unsigned count; // of whole general registers; others matter only if they move their base
    int64_t offset;
    bool moves_base, moves_first;
};

static void add_transfer(struct instruction *instruction, uint32_t code, struct transfer transfer)
{
    unsigned base = field(code, 5, 5), numbers[] = {field(code, 0, 5), field(code, 10, 5)};
    int64_t offset = transfer.moves_base && !transfer.moves_first ? 0 : transfer.offset;
    for (unsigned i = 0; i < transfer.count; i++, offset += WORD)
        if (numbers[i] != ZERO_REGISTER)
            instruction_add(instruction, field(code, 22, 1) ? EFFECT_LOAD : EFFECT_STORE,
                            numbers[i], base, offset);
    if (transfer.moves_base)
        instruction_add(instruction, EFFECT_SET, base, base, transfer.offset);
}

static void add_effects(struct instruction *instruction, uint32_t code)
{
    unsigned subject = field(code, 0, 5), size = field(code, 30, 2);
    bool is_vector = field(code, 26, 1);
    if ((code & 0x3a000000) == 0x28000000) { // LDP, STP
        int64_t offset = sign_extend(code >> 15, 7) * (4 << (is_vector ? size : size / 2));
        add_transfer(instruction, code,
                     (struct transfer){!is_vector && size == 2 ? 2 : 0, offset, field(code, 23, 1),
                                       field(code, 24, 1)});
    } else if ((code & 0x3b200000) == 0x38000000) { // LDR and STR with a signed offset
        add_transfer(instruction, code,
                     (struct transfer){!is_vector && size == 3 && !field(code, 23, 1),
                                       sign_extend(code >> 12, 9), field(code, 10, 1),
                                       field(code, 11, 1)});
    } else if ((code & 0xff800000) == 0xf9000000) { // with an unsigned one
        add_transfer(instruction, code, (struct transfer){1, (int64_t)field(code, 10, 12) * WORD});
    } else if ((code & 0xbf800000) == 0x91000000) { // ADD and SUB of a constant
        int64_t amount = (int64_t)field(code, 10, 12) << (field(code, 22, 1) ? 12 : 0);
        instruction_add(instruction, EFFECT_SET, subject, field(code, 5, 5),
                        field(code, 30, 1) ? -amount : amount);
    } else if ((code & 0xffe0ffe0) == 0xaa0003e0 && subject != ZERO_REGISTER) { // MOV
        unsigned source = field(code, 16, 5);
        instruction_add(instruction, source == ZERO_REGISTER ? EFFECT_SPOIL : EFFECT_SET, subject,
                        source, 0);
    } else if ((code & 0xbfe00000) == 0x8b200000 || (code & 0xff800000) == 0x92000000 ||
               (code & 0xffa0f800) == 0x04205000) {
        // The other ways to change the stack pointer: by a register, a mask or a vector's length.
        instruction_add(instruction, EFFECT_SPOIL, subject, 0, 0);
    }
}

struct instruction arm_decode(struct str bytes)
{
    struct cursor in = cursor_of(bytes);
    uint32_t code = cursor_u32le(&in); // 0, which is a trap, if it is cut short
    struct instruction instruction = decode_flow(code);
    if (instruction.flow == FLOW_NEXT)
        add_effects(&instruction, code);
    return instruction;
}
