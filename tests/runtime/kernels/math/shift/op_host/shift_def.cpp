namespace ops {
class Shift : public OpDef {
public:
    explicit Shift(const char* name) : OpDef(name) {
        static const char* kInputs[] = {"x"};
        for (auto input : kInputs) {
            this->Input(input).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        }
        this->Output("y").DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
    }
};
OP_ADD(Shift);
}  // namespace ops
